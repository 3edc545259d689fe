"""Kernels on disk, each time in a process that has loaded none."""

import shutil
import subprocess
import sys
from pathlib import Path

from helpers import SAMPLES

import tracker

FOLLOW = """
import gc, sys, numba, tracker

def loaded():
    return sum(len(each.signatures) for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher))

tracker.Tracker().warm_up()
before = loaded()
faces = sum(len(result.faces) for _, result in tracker.track(sys.argv[1], smooth=True))
print(faces > 100, loaded() - before, "scipy.linalg" in sys.modules)
"""
CALLER = """
from tracker.compute.jit import kernel
from tracker.callee import answer

@kernel
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()))
"""


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *arguments], text=True, **options).split()


def test_warming_up_loads_every_kernel_and_not_the_compiler():
    python("-c", "import tracker; tracker.Tracker().warm_up()")
    assert python("-c", FOLLOW, SAMPLES / "crossing.mp4") == ["True", "0", "False"]


def test_a_kernel_is_compiled_again_when_what_it_calls_has_changed(tmp_path):
    package = tmp_path / "tracker"
    shutil.copytree(Path(tracker.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "*.npz"))
    (package / "caller.py").write_text(CALLER)
    for answer, cache_hits in (("1", "0"), ("1", "1"), ("22", "0")):
        callee = f"from tracker.compute.jit import helper\n@helper\ndef answer(): return {answer}"
        (package / "callee.py").write_text(callee)
        assert python("-m", "tracker.caller", cwd=tmp_path) == [answer, cache_hits]
