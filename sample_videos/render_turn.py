"""Render turn.mp4 and its truth: python sample_videos/render_turn.py ICT.npz (needs scikit-image)."""

import cmath
import sys
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator
from skimage import data

import tracker
from tracker.fitting.pose import euler_angles
from tracker.geometry import Array, Similarity, as_complex, as_xy
from tracker.io.encoder import open_encoder
from tracker.training.solid import ibug
from tracker.training.solid.head_mesh import HeadMesh
from tracker.training.solid.portraits import Portrait
from tracker.training.solid.prior import fit_portrait, plain_prior, turntable
from tracker.training.solid.redraw import Looks, Sitter, Take

HERE = Path(__file__).parent
RATE, FRAMES, SIDE, OVERSAMPLING = 30, 210, 320, 2
LOOKS = Looks(hairline=112, hair_reach=82, hair_length=125, hair=105, iris=0.35, white=1.05, teeth=1.0)
# Each is a curve through (frame, value). Angles are degrees.
SCRIPT = {
    "azimuth": {0: 0, 112: 0, 142: 85, 150: 85, 188: -45, 209: -5},
    "elevation": {0: 2, 112: 2, 135: 6, 170: -10, 209: 4},
    "roll": {0: 0, 50: 3, 100: -3, 150: 0, 209: 4},
    "jawOpen": {0: 0, 12: 0, 17: 0.45, 22: 0.05, 27: 0.3, 31: 0, 38: 0.7, 45: 0, 160: 0, 166: 0.4, 172: 0, 209: 0},
    "mouthLeft": {0: 0, 46: 0, 51: 0.8, 55: 0.8, 60: 0, 209: 0},
    "browInnerUp": {0: 0, 33: 0, 38: 0.8, 45: 0, 209: 0},
    "eyeBlinkRight": {0: 0, 61: 0, 63: 1, 65: 1, 69: 0, 209: 0},
    "eyeBlinkLeft": {0: 0, 61: 0, 63: 1, 65: 1, 69: 0, 73: 0, 76: 1, 81: 1, 84: 0, 209: 0},
    "look_right": {0: 0, 86: 0, 88: 20, 94: 20, 96: -20, 102: -20, 104: 0, 209: 0},
    "look_down": {0: 0, 104: 0, 106: 15, 112: 15, 114: 0, 209: 0},
}


def sitter_of(photo: Array, mesh: HeadMesh) -> Sitter:
    """The portrait is model-labelled, by the tracker, which ties the head's vertices to its texture."""
    finder = tracker.Tracker()
    (face, *_), solid, plain = finder.photo(photo).faces, finder.shape_model.solid, plain_prior(mesh)
    prior = plain._replace(mean=solid.prior.mean, outline=solid.prior.outline)
    expression = np.array(
        [face.expression.get(name, 0) * (name not in ibug.EYE_EXPRESSIONS) for name in ibug.EXPRESSIONS]
    )
    points, angles = as_complex(np.r_[face.landmarks, face.pupils]), np.radians([face.yaw, face.pitch])
    portrait = Portrait(photo, points, angles, expression, False)
    return Sitter(mesh, plain, prior, portrait, fit_portrait(prior, portrait))


def render(head: Path) -> None:
    sitter = sitter_of(cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2GRAY), HeadMesh.read(head))
    rng, size, rows = np.random.default_rng(0), (SIDE * OVERSAMPLING,) * 2, []
    backdrop = cv2.GaussianBlur(cv2.resize(np.float32(data.coffee()[..., 1]), size), (0, 0), 12) / 3 + 40
    strands = np.exp(0.15 * cv2.resize(rng.standard_normal((10, 160), np.float32), size))
    curves = {name: PchipInterpolator(list(keys), list(keys.values())) for name, keys in SCRIPT.items()}
    with open_encoder(HERE / "turn.mp4", Fraction(RATE), Fraction(1, RATE), quality=22, preset="slow") as encoder:
        for frame in range(FRAMES):
            now = {name: float(curve(frame)) for name, curve in curves.items()}
            azimuth, elevation, roll = np.radians([now["azimuth"], now["elevation"], now["roll"]])
            look = complex(*np.radians([now["look_right"], now["look_down"]]))
            actions = np.array([now.get(name, 0) * (name not in ibug.EYE_EXPRESSIONS) for name in ibug.EXPRESSIONS])
            take = Take(azimuth, elevation, actions, (now["eyeBlinkRight"], now["eyeBlinkLeft"]), look, np.zeros(3))
            neck = 70 * turntable(azimuth, elevation)[:2, 2]  # the head turns about a point behind the face
            pose = Similarity(cmath.rect(0.9 * OVERSAMPLING, roll), complex(size[0] / 2, 0.55 * size[1]))
            drawing = sitter.draw(take, LOOKS, pose.after(Similarity(1, -complex(*neck))), backdrop, strands)
            picture = cv2.resize(drawing.photo, (SIDE, SIDE), interpolation=cv2.INTER_AREA) + rng.normal(
                0, 2, (SIDE, SIDE)
            )
            encoder.write(cv2.cvtColor(picture.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR), frame / RATE)

            points = as_xy((drawing.points + 0.5 + 0.5j) / OVERSAMPLING - 0.5 - 0.5j)
            row = {"frame": f"{frame + 1}"}
            row |= {f"pose_R{k}": f"{v:.4f}" for k, v in zip("xyz", euler_angles(azimuth, elevation, pose.linear))}
            row |= {
                f"{k}_{i}": f"{v:.2f}" for k, axis in zip("xy", points[: ibug.POINTS].T) for i, v in enumerate(axis)
            }
            row |= {f"pupil_{i}_{k}": f"{v:.2f}" for i, pupil in enumerate(points[-2:]) for k, v in zip("xy", pupil)}
            amounts = dict(zip(ibug.EXPRESSIONS, drawing.expression))
            rows.append(row | {name: f"{amounts.get(name, now[name]):.3f}" for name in list(SCRIPT)[3:]})
    (HERE / "turn.truth.csv").write_text(
        "".join(",".join(row) + "\n" for row in [rows[0], *(r.values() for r in rows)])
    )


if __name__ == "__main__":
    render(Path(sys.argv[1]))
