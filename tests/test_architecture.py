import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tracker

PACKAGE = Path(tracker.__file__).parent
# A module imports only from its own part and from earlier layers.
LAYERS = [
    {"errors", "geometry", "progress", "stopwatch"},
    {"compute", "measures"},
    {"btsm", "constellation"},
    {"detection", "fitting"},
    {"identity"},
    {"tracking"},
    {"io", "overlay"},
    {"api"},
    {"jobs", "training"},
    {"studies"},
    {"cli", "__init__"},
    {"__main__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


@pytest.mark.parametrize("part", DEPTH)
def test_imports_point_one_way(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                package, other, *_ = f"{prefix}{name.name}.".split(".")
                assert package != "tracker" or other == part or DEPTH[other] < DEPTH[part], f"{path} imports {other}"
                assert {"click": "cli", "tqdm": "cli", "torch": "training", "av": "io"}.get(package, part) == part, path
            assert not (isinstance(node, ast.Name) and node.id == "print"), f"{path} prints"


def test_every_part_has_a_layer():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")} == set(DEPTH)


def test_help_imports_nothing_heavy():
    script = "import sys, tracker.cli; print({'numpy', 'numba', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
