"""Kernels on disk, each time in a process that has loaded none."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from helpers import SAMPLES

import tracker
from tracker.compute.signatures import RECORD

CORES = "PYTHON_CPU_COUNT"
RECORDING = """
import tracker
from tracker.compute.signatures import record_loaded

tracker.Tracker().warm_up()
print(record_loaded(), end="")
"""
AHEAD = """
import sys
from tracker.compute.ahead import compile_ahead

sys.executable = sys.argv[1]
compile_ahead()
"""
FOLLOW = """
import gc, hashlib, sys, numba, numpy, tracker

def loaded():
    return sum(len(each.signatures) for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher))

tracker.Tracker().warm_up()
before = loaded()
faces = [face for _, result in tracker.track(sys.argv[1], smooth=True) for face in result.faces]
fields = [list(field.values()) if hasattr(field, "keys") else field for face in faces for field in face]
digest = hashlib.sha256(b"".join(numpy.array(field, float).tobytes() for field in fields)).hexdigest()
print(digest, len(faces) > 100, loaded() - before, "scipy.linalg" in sys.modules)
"""
CALLER = """
from tracker.compute.jit import kernel
from tracker.callee import answer

@kernel
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()))
"""
KERNELS = """
from tracker.compute.jit import kernel

@kernel
def first(values):
    return values[0]

print(sum(first((size,) * size) for size in range(1, 7)), sum(first.stats.cache_hits.values()))
"""
NESTED = """
from tracker.compute.jit import helper, kernel, routine

@routine
def inner(value):
    return 2 * value

@helper
def between(value):
    return inner(value) + 1

@kernel
def outer(value):
    return between(value)

print(outer(3), *(sum(each.stats.cache_hits.values()) for each in (inner, outer)))
"""
SYMBOLS = """
import numpy as np
from tracker.compute.jit import kernel

@kernel
def zeros(size):
    return np.zeros(size)

zeros(3)
(compiled,) = zeros.overloads.values()
print(*(each.name for each in compiled.library._final_module.functions if each.linkage.name == "internal"))
"""


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *arguments], text=True, **options).split()


def test_a_run_gives_the_same_bytes_whether_it_compiles_or_other_processes_do(tmp_path):
    """Then, warming up loads every kernel and not the compiler."""
    alone, helped = (
        python(
            "-c", FOLLOW, SAMPLES / "crossing.mp4", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / n), CORES: n}
        )
        for n in "12"
    )
    assert alone[-1] == "True" and helped == [alone[0], "True", "0", "False"]


def test_the_record_of_signatures_is_up_to_date():
    assert python("-c", RECORDING) == RECORD.read_text("utf-8").split(), "run `python tests/test_cache.py`"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
@pytest.mark.parametrize(("name", "starts"), [("python3", 2), ("blender", 0)])
def test_workers_that_die_are_no_error_and_an_application_is_not_started(tmp_path, name, starts):
    (log := tmp_path / "log").touch()
    (executable := tmp_path / name).write_text(f"#!/bin/sh\necho started >> '{log}'\nexit 1")
    executable.chmod(0o755)
    python("-c", AHEAD, executable, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), CORES: "2"})
    assert log.read_text().split() == ["started"] * starts


def test_a_missing_input_is_refused_before_anything_is_compiled(tmp_path):
    command, empty = [sys.executable, "-m", "tracker", "run", "absent.mp4"], {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | empty)
    assert "absent.mp4" in done.stderr and "Compiling" not in done.stderr and not list(tmp_path.rglob("*.nbc"))


def test_a_kernel_is_compiled_again_when_what_it_calls_has_changed(tmp_path):
    package = tmp_path / "tracker"
    shutil.copytree(Path(tracker.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "*.npz"))
    (package / "caller.py").write_text(CALLER)
    for answer, cache_hits in (("1", "0"), ("1", "1"), ("22", "0")):
        callee = f"from tracker.compute.jit import helper\n@helper\ndef answer(): return {answer}"
        (package / "callee.py").write_text(callee)
        assert python("-m", "tracker.caller", cwd=tmp_path) == [answer, cache_hits]


def test_private_copies_in_a_kernel_do_not_bear_names_that_other_numba_code_calls(tmp_path):
    (tmp_path / "symbols.py").write_text(SYMBOLS)
    names = python("symbols.py", cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert names and all(name.endswith(".private") for name in names)


def test_a_damaged_cache_is_rebuilt(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    run = partial(python, "kernels.py", cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")})
    assert run() == ["21", "0"]
    files = sorted(tmp_path.glob("cache/**/*.nb?"))
    whole = [file.read_bytes() for file in files]
    flipped = bytearray(whole[2])
    flipped[len(flipped) // 8] ^= 1
    for file, content in zip(files, [b"", whole[1][:-1], flipped, bytes(len(whole[3])), whole[5]]):
        file.write_bytes(content)
    assert [run(), run()] == [["21", "1"], ["21", "6"]]


def test_a_cached_kernel_finds_one_that_was_compiled_again(tmp_path):
    (tmp_path / "kernels.py").write_text(NESTED)
    run = partial(python, "kernels.py", cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")})
    assert run() == ["7", "0", "0"]
    (inner,) = tmp_path.glob("cache/**/*inner*")
    inner.unlink()
    assert [run(), run()] == [["7", "0", "1"], ["7", "1", "1"]]


if __name__ == "__main__":
    RECORD.write_bytes(subprocess.check_output([sys.executable, "-c", RECORDING], env=os.environ | {CORES: "1"}))
