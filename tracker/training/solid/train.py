"""Training of the 3D shape model: on the data that anyone may use, and then on all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tracker.btsm.learned import LearnedObserver, PointNet
from tracker.btsm.solid import SolidPrior
from tracker.btsm.solid_model import SolidModel
from tracker.compute.network import Network
from tracker.compute.resample import as_pixels
from tracker.detection.model import HeadModel
from tracker.errors import DataError
from tracker.geometry import Array
from tracker.io.images import list_images, read_grey
from tracker.progress import Progress
from tracker.training.data.faces import Faces
from tracker.training.nets import steps_taken
from tracker.training.shape.point_net import WIDE, TrainablePointNet, train_point_net
from tracker.training.shape.train import TrainedShape, complete_model, fit_calibration, split_faces
from tracker.training.solid import calibrate, ibug
from tracker.training.solid.examples import EYES, FACES, LIPS, PLAIN, Examples, Face, Fitted, Mix, real_face
from tracker.training.solid.eye_crops import EyeCrops
from tracker.training.solid.head_mesh import HeadMesh
from tracker.training.solid.learn_prior import learn_facing, learn_spreads, usual_motions, with_true_depth
from tracker.training.solid.lip_crops import LipCrops
from tracker.training.solid.nets import MEASURE_WEIGHTS, TrainableEyeNet, TrainableLipNet, train_close_up
from tracker.training.solid.portraits import learn_mesh_map, load_portraits, read_source
from tracker.training.solid.prior import fit_portrait, learn_convention, plain_prior
from tracker.training.solid.region_net import train_region_net
from tracker.training.solid.sources import Recipe, Source
from tracker.training.solid.studio import Studio
from tracker.training.solid.turntable import false_elevation, sittings_in

NETS = "face", "wide", "eye", "lips", "regions"
STEPS = {"open": (20_000, 12_000, 12_000, 8_000, 8_000), "all": (80_000, 48_000, 28_000, 16_000, 22_000)}  # of each
HELD_OUT = 25  # one face in so many
WORST_MESH_MM = 2.6  # the mean distance from the head model beyond which a model-labelled face is dropped
MESH_ERROR = 0.017  # of a face's extent, on each axis: its scatter about people's points on the London Set
PROFILE = np.radians(55)
FRONTAL = np.radians(30)  # the flat model, which the published search uses, is for such faces


class Material(NamedTuple):
    prior: SolidPrior  # in the labels' convention
    training: list[Fitted]
    held_out: list[Fitted]

    def real(self, sources: Iterable[Fitted]) -> list[Face]:
        return [real_face(self.prior, *pair) for each in sources for pair in zip(each.portraits, each.fits)]


def prepare(sources: Sequence[Source], mesh: HeadMesh, scenes: Sequence[Array], progress: Progress) -> Material:
    plain, labelled = plain_prior(mesh), [read_source(source) for source in sources]
    for source, faces in zip(sources, labelled):
        if len(faces) < HELD_OUT:
            raise DataError(f"{source.photos}: {len(faces)} faces, but a source needs at least {HELD_OUT}")
    splits = [
        [[face for i, face in enumerate(faces) if (i % HELD_OUT == HELD_OUT // 2) == held] for faces in labelled]
        for held in (False, True)
    ]
    mesh_map = learn_mesh_map([face for faces in splits[0] for face in faces])
    loaded = [[load_portraits(faces, mesh_map, plain.mean, scenes, progress) for faces in split] for split in splits]
    everyone = [portrait for portraits in loaded[0] for portrait in portraits]
    prior = learn_convention(
        plain, [each for each in everyone if each.by_people] or everyone[:: 1 + len(everyone) // 3500]
    )

    def fitted(source: Source, portraits: list) -> Fitted:
        pairs = ((portrait, fit_portrait(prior, portrait)) for portrait in progress(portraits, "Fitting the head"))
        kept = [
            (portrait, fit) for portrait, fit in pairs if portrait.by_people or abs(fit.misfit).mean() < WORST_MESH_MM
        ]
        return Fitted(source, [portrait for portrait, _ in kept], [fit for _, fit in kept])

    return Material(prior, *([fitted(*pair) for pair in zip(sources, split)] for split in loaded))


def _flat_faces(material: Material, progress: Progress) -> tuple[Faces, Faces]:
    """To train on, and held out: people's labels where there are any."""
    if source := next((each.source for each in material.training if each.source.points == "ibug"), None):
        return split_faces(source.photos, progress)

    def frontal(split: Sequence[Fitted]) -> Faces:
        faces = material.real(split)
        faces = [face for face in faces[:: 1 + len(faces) // 4000] if abs(face.angles[0]) < FRONTAL]
        shapes = np.array([face.points[: ibug.POINTS] for face in faces])
        return Faces([face.photo for face in faces], shapes).with_mirror_images(ibug.TWINS[: ibug.POINTS])

    return frontal(material.training), frontal(material.held_out)


def _doubting_the_labels(observer: LearnedObserver) -> LearnedObserver:
    """Sigmas from model-labelled faces leave out that model's own error. It is no noise, so EM is not given it."""
    gain = float(np.hypot(1, MESH_ERROR / observer.errors.mean()))
    shares = observer.own_shares / gain**2
    return replace(observer, sigma_gain=gain * observer.sigma_gain, errors=gain * observer.errors, own_shares=shares)


def complete_solid(
    nets: tuple[PointNet, Network, Network, Network | None],
    flat: TrainedShape,
    material: Material,
    studio: Studio,
    heads: HeadModel,
    samples: int,
) -> TrainedShape:
    """Everything but the flat model and `nets` (wide, eyes, lips, regions), from about `samples` faces."""
    known, unseen = Examples(material.training, studio, FACES), Examples(material.held_out, studio, Mix(0.5))
    faces = [known.draw() for _ in range(samples)]
    prior = with_true_depth(learn_spreads(material.prior, faces), studio.plain.mean)
    solid = SolidModel(
        prior=prior,
        expressions=tuple(ibug.EXPRESSIONS),
        reported=np.ones(len(ibug.EXPRESSIONS), bool),
        motions=usual_motions(prior, faces),
        facing=learn_facing([take for _ in range(samples // 12) for take in known.takes()[1]]),
        eye_net=nets[1],
        lip_net=nets[2],
        region_net=nets[3],
        eye_gain=calibrate.eye_gain(nets[1], EyeCrops(unseen).batch(samples // 4, faceless=0)),
        profile_gain=1.0,
        eyeballs=np.zeros((2, 3)),
        pupil_radius=1.0,
        **calibrate.head_maps(calibrate.find(heads, faces[: samples // 4])),
    )
    learned = flat.model.learned
    assert learned
    if not any(each.source.points == "ibug" for each in material.training):
        learned = _doubting_the_labels(learned)
    wide = calibrate.matched_observer(nets[0], learned, unseen.face_crops().batch(samples // 4, faceless=0))
    solid = replace(solid, wide=wide)
    model = replace(flat.model, learned=learned, calibration=fit_calibration(learned, unseen.face_crops()), solid=solid)
    at_lens = calibrate.find(heads, material.real(each for each in material.training if each.source.at_lens))
    ahead = calibrate.find(heads, material.real(each for each in material.training if each.source.ahead))
    turning = (each.source.photos for each in material.training if each.source.turntable)
    sittings = [sitting for folder in turning for sitting in sittings_in(folder, model, heads)]
    profiles = calibrate.find(
        heads, [face for face in material.real(material.held_out) if abs(face.angles[0]) > PROFILE]
    )
    solid = replace(
        solid,
        profile_gain=max(calibrate.profile_gain(model, profiles), 1.0),
        false_elevation=false_elevation(sittings, prior.mean),
        **calibrate.eyeballs(model, at_lens, ahead),
    )
    model, scores = calibrate.calibrated(
        model, solid, calibrate.find(heads, [unseen.draw() for _ in range(samples // 4)])
    )
    return TrainedShape(model, flat.scores | scores)


def train_solid(
    stages: Mapping[str, tuple[Recipe, HeadModel]], checkpoints: Path, seed: int, effort: float, progress: Progress
) -> Iterator[TrainedShape]:
    """A model from each of the stages that STEPS names. The second goes on from the nets of the first."""
    recipe, _ = stages["all"]
    mesh, scenes = HeadMesh.read(recipe.head), [read_grey(path) for path in list_images(recipe.scenes)]
    if not scenes:
        raise DataError(f"{recipe.scenes}: no photos; scenes are needed for backdrops and covers")
    torch.manual_seed(seed)
    point_net, eye_net, lip_net = None, TrainableEyeNet(), TrainableLipNet()
    for stage, (recipe, heads) in stages.items():
        material = prepare(recipe.faces, mesh, scenes, progress)
        files = [checkpoints / f"{net}-{stage}.pt" for net in NETS]
        done = map(steps_taken, files)  # a resumed run must not draw the same faces again
        studio = Studio(
            mesh, material.prior, [as_pixels(scene) for scene in scenes], np.random.default_rng([seed, *done])
        )
        point_steps, wide_steps, eye_steps, lip_steps, region_steps = (max(round(effort * n), 1) for n in STEPS[stage])
        crops = Examples(material.training, studio, FACES).face_crops()
        point_net = point_net or TrainablePointNet(crops.mean, len(MEASURE_WEIGHTS))
        train_point_net(point_net, crops, point_steps, progress, MEASURE_WEIGHTS, files[0])
        wide_net = point_net.widened(WIDE)
        train_point_net(wide_net, crops, wide_steps, progress, MEASURE_WEIGHTS, files[1])
        train_close_up(eye_net, EyeCrops(Examples(material.training, studio, EYES)), eye_steps, files[2], progress)
        train_close_up(lip_net, LipCrops(Examples(material.training, studio, LIPS)), lip_steps, files[3], progress)
        by_people, region_net = [each for each in material.training if each.source.points], None
        if any(each.source.points == "ibug" for each in by_people):
            region_net = train_region_net(Examples(by_people, studio, PLAIN), region_steps, files[4], progress)

        nets = wide_net.export(), eye_net.net.export(), lip_net.net.export(), region_net
        flat = complete_model(point_net.export(), *_flat_faces(material, progress), heads, seed, progress)
        yield complete_solid(nets, flat, material, studio, heads, round(max(8000 * min(effort, 1), 200)))
