import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tracker
from tracker.tracking.track import TRANSITIONS, Track

PACKAGE = Path(tracker.__file__).parent
# A module imports only from its own part and from earlier layers.
LAYERS = [
    {"errors", "geometry", "progress", "stopwatch"},
    {"compute", "markup"},
    {"measures"},
    {"btsm", "constellation"},
    {"detection", "fitting"},
    {"identity"},
    {"tracking"},
    {"head_pose"},
    {"io", "overlay", "crops"},
    {"api"},
    {"jobs", "training"},
    {"studies", "findings"},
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


def nodes_outside(home):
    for path in PACKAGE.rglob("*.py"):
        if not path.is_relative_to(PACKAGE / home):
            yield from ((path, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def test_only_compute_knows_numba_and_its_vectors():
    private = ("numba", "llvmlite", "tracker.compute.simd", "tracker.compute.tile", "tracker.compute.cache")
    for path, node in nodes_outside("compute"):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for name in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            assert not f"{prefix}{name.name}".startswith(private), path


def test_only_fitting_reads_the_inside_of_a_fit():
    for path, node in nodes_outside("fitting"):
        if isinstance(node, ast.Attribute) and node.attr in ("estimate", "evidence", "memory", "missed"):
            assert not ast.unparse(node.value).endswith("fit"), f"{path}, line {node.lineno}"


def test_only_a_track_changes_itself():
    for path, node in nodes_outside("tracking/track.py"):
        if path.parent.name == "tracking" and isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            assert node.attr not in Track.__slots__, f"{path}, line {node.lineno}"


def test_the_manual_draws_the_life_of_a_track_as_it_is():
    drawn = re.findall(r"(\w+) --> (\w+)", (PACKAGE.parent / "docs/architecture.md").read_text("utf-8"))
    assert set(drawn) == {(state.name, to.name) for state, allowed in TRANSITIONS.items() for to in allowed}
