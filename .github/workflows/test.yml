name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install OpenCV's libraries and a screen
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y libgl1 xvfb xdotool openbox wmctrl
      - name: Track the sample clip from a plain install
        run: |
          python -m pip install --only-binary :all: .
          facetrack run sample_videos/crossing.mp4 -o out
          python .ci/check_sample.py out
      - name: Run the tests
        run: |
          python -m pip install --only-binary :all: -e '.[test]'
          python -m pytest
