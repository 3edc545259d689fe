"""facetrack train, and facetrack evaluate"""

import hashlib
import os
import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any
lazy from importlib.metadata import version

import click

from tracker.cli import options, terminal
from tracker.errors import DataError, FacetrackError
lazy from tracker.api import Tracker
lazy from tracker.btsm.model import ShapeModel
lazy from tracker.detection.model import HeadModel
lazy from tracker.io.model_files import bundled, load_model, save_model
lazy from tracker.studies.evaluation import evaluate_photos
lazy from tracker.studies.report import report_files
lazy from tracker.training.data.scenes import sets_in
lazy from tracker.training.heads.train import train_heads
lazy from tracker.training.heads.unlabelled import train_unlabelled
lazy from tracker.training.identity.train import train_identity
lazy from tracker.training.shape.train import train_shape
lazy from tracker.training.solid.sources import read_recipe
lazy from tracker.training.solid.train import train_solid
lazy from tracker.training.terms import recorded_terms

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)


common = options.together(
    options.overwrite,
    options.seed,
    click.option(
        "--effort", type=options.Number(0, 1000, min_open=True), default=1.0, help="Scales the training steps."
    ),
    click.option("--open", "only_open", is_flag=True, help="Refuse any source that no terms.toml marks as open."),
)


def _require_torch(instead: str) -> None:
    if find_spec("torch") is None:
        raise FacetrackError(f"this needs PyTorch: in the clone, run `pip install '.[train]'`, or {instead}")


def _checkpoints(output: Path, data: object, seed: int, effort: float) -> Path:
    """A folder beside the output, which only the same run takes up again."""
    run = hashlib.sha256(f"{data!r} {seed} {effort}".encode()).hexdigest()[:8]
    return output.with_suffix(f".checkpoints-{run}")


def _head_model(given: Path | None, only_open: bool) -> tuple[Path, Any]:
    path = given or bundled(HeadModel, "open" if only_open else "default")
    return path, load_model(HeadModel, path)


def _save(path: Path, model: Any, scores: Mapping[str, float], data: Path, **choices: object) -> None:
    rounded = {name: round(float(value), 2) for name, value in scores.items()}
    about = {"facetrack": version("facetrack"), "data": Path(os.path.abspath(data)).name, "held_out": rounded}
    save_model(path, model, about | choices)
    click.echo(f"wrote {click.format_filename(path)}; on held-out photos:")
    for name, value in rounded.items():
        click.echo(f"  {name.replace('_', ' ')}: {value}")


@click.group()
def train() -> None:
    """Train a shape model, a head model or an identity model."""


@train.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=FILE, default="shape.npz", help="The model file to write.")
@click.option(
    "--observer",
    type=click.Choice(["learned", "profile"]),
    default="learned",
    help="`profile` trains only the published observer: in seconds, without PyTorch.",
)
@options.head_model
@common
def shape(
    source: Path,
    output: Path,
    observer: str,
    head_model: Path | None,
    overwrite: bool,
    seed: int,
    effort: float,
    only_open: bool,
) -> None:
    """Learn landmarks, in any mark-up.

    SOURCE is a folder of photos with iBUG .pts files, dlib's XML, or a data folder that has landmarks/train.
    """
    if observer == "learned":
        _require_torch("give --observer profile")
    terminal.refuse_existing([output], overwrite)
    faces = source / "landmarks" / "train" if (source / "landmarks" / "train").is_dir() else source
    head_file, heads = _head_model(head_model, only_open)
    terms = recorded_terms([faces], [head_file], only_open)
    trained = train_shape(faces, heads, observer == "learned", seed, effort, terminal.progress)
    _save(output, *trained, source, seed=seed, effort=effort, **terms)


@train.command()
@click.argument("recipe", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", type=FILE, default="shape.npz", help="The model file to write.")
@options.head_model
@common
def solid(
    recipe: Path, output: Path, head_model: Path | None, overwrite: bool, seed: int, effort: float, only_open: bool
) -> None:
    """Learn 68 landmarks in 3D, with eyes and expressions, like the bundled model.

    RECIPE is a TOML file that lists the data. What its open sources alone give is written too, as NAME.open.npz.
    With --open, those are all that is used. The same command resumes a run that was stopped.
    """
    _require_torch("use `train shape --observer profile`")
    terminal.refuse_existing([output], overwrite)
    whole = read_recipe(recipe)
    opened, checkpoints = whole.opened(), _checkpoints(output, (recipe.read_bytes(), only_open), seed, effort)
    if only_open and not opened.faces:
        raise DataError(f"{recipe}: none of its `faces` is `open`")
    plans = {"all": (opened if only_open else whole, output)}
    if opened.faces and opened != plans["all"][0]:
        plans = {"open": (opened, output.with_suffix(".open.npz"))} | plans
    terminal.refuse_existing([path for _, path in plans.values()], overwrite or checkpoints.exists())
    stages, records = {}, []
    for stage, (plan, path) in plans.items():
        head_file, heads = _head_model(head_model, only_open or stage == "open")
        stages[stage] = plan, heads
        terms = recorded_terms(plan.paths, [head_file], only_open)
        records.append((path, {"sources": [source.name for source in plan.faces], **terms}))
    for (path, about), trained in zip(records, train_solid(stages, checkpoints, seed, effort, terminal.progress)):
        _save(path, *trained, recipe, seed=seed, effort=effort, **about)
    shutil.rmtree(checkpoints)


@train.command()
@click.argument("folder", type=EXISTING_FOLDER)
@click.option("-o", "--output", type=FILE, default="heads.npz", help="The model file to write.")
@click.option(
    "--backgrounds", type=EXISTING_FOLDER, help="Without labels: photos with no head, to judge parts against."
)
@click.option(
    "--face-share",
    type=options.Number(0.1, 1),
    default=0.5,
    help="Without labels: the share of a photo's height from forehead to chin.",
)
@click.option("--parts", type=click.IntRange(2, 5), default=3, help="Without labels: the number of parts.")
@common
def heads(
    folder: Path,
    output: Path,
    backgrounds: Path | None,
    face_share: float,
    parts: int,
    overwrite: bool,
    seed: int,
    effort: float,
    only_open: bool,
) -> None:
    """Learn to find heads.

    A FOLDER that has detection/train/labels.csv gives a detector like the bundled one. Any other is taken for
    photos of one head each, with no labels, and gives a model of the published kind. The same command resumes a
    run with labels that was stopped.
    """
    terminal.refuse_existing([output], overwrite)
    checkpoints = _checkpoints(output, folder.resolve(), seed, effort)
    if (folder / "detection" / "train" / "labels.csv").exists():
        _require_torch("train on a folder of head photos with no labels")
        helper = bundled(ShapeModel, "open" if only_open else "default")
        terms, shapes = recorded_terms(sets_in(folder), [helper], only_open), load_model(ShapeModel, helper)
        model, scores = train_heads(folder, shapes, checkpoints, seed, effort, terminal.progress)
    else:
        terms = recorded_terms(filter(None, [folder, backgrounds]), [], only_open)
        model, scores = train_unlabelled(folder, backgrounds, face_share, parts, seed, effort, terminal.progress)
    _save(output, model, scores, folder, seed=seed, effort=effort, **terms)
    shutil.rmtree(checkpoints, ignore_errors=True)


@train.command()
@click.argument("teacher", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("sitters", type=click.Path(exists=True, dir_okay=False, path_type=Path), nargs=-1, required=True)
@click.option("-o", "--output", type=FILE, default="identity.npz", help="The model file to write.")
@common
def identity(
    teacher: Path, sitters: tuple[Path, ...], output: Path, overwrite: bool, seed: int, effort: float, only_open: bool
) -> None:
    """Learn to tell people apart.

    TEACHER is an .npz of `files`, which lie beside it, and a face recogniser's `descriptors` of them. Each of SITTERS
    is a labels.csv of other people in several poses, with a `subject` column; they show what a match is worth.
    """
    _require_torch("use the bundled identity model")
    terminal.refuse_existing([output], overwrite)
    weights = "open" if only_open else "default"
    helpers = [bundled(kind, weights) for kind in (HeadModel, ShapeModel)]
    terms = recorded_terms([table.parent for table in (teacher, *sitters)], helpers, only_open)
    trained = train_identity(teacher, sitters, Tracker(max_faces=1, weights=weights), seed, effort, terminal.progress)
    _save(output, *trained, teacher.parent, seed=seed, effort=effort, **terms)


@click.command()
@click.argument("source", type=EXISTING)
@options.output_folder("out/evaluation")
@options.overwrite
@options.method
@options.models
def evaluate(source: Path, output: Path, overwrite: bool, **method: Any) -> None:
    """Score a model on labelled photos, and draw its error curve.

    SOURCE is a folder of photos with iBUG .pts files, or dlib's XML.
    """
    terminal.refuse_existing(report_files(output), overwrite)
    terminal.publish(evaluate_photos(options.recipe_from(method).tracker(), source, terminal.progress), output)
