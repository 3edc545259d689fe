"""Print each dependency, pinned at the lowest version that pyproject.toml admits."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))["project"]
print(*(requirement.split(",")[0].replace(">=", "==") for requirement in project["dependencies"]))
