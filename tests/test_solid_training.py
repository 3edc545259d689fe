"""The 3D model's training, on a crude head and the rendered clip."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import SAMPLES, facetrack, frames, points_of, rows, write_pts
from scipy.interpolate import RBFInterpolator
from scipy.spatial import ConvexHull, Delaunay

import tracker
from tracker.errors import DataError
from tracker.geometry import Similarity, as_complex, as_xy
from tracker.markup import IBUG
from tracker.training.solid import ibug
from tracker.training.solid.head_mesh import TO_CAMERA_MM, HeadMesh
from tracker.training.solid.portraits import Portrait
from tracker.training.solid.prior import fit_portrait, plain_prior
from tracker.training.solid.raster import rasterise
from tracker.training.solid.redraw import Looks, Sitter, Take

TRUTH = rows(SAMPLES / "turn.truth.csv")


def true_points(frame):
    pupils = [[float(TRUTH[frame][f"pupil_{eye}_{axis}"]) for axis in "xy"] for eye in range(2)]
    return np.r_[points_of(TRUTH[frame : frame + 1])[0], pupils]


@pytest.fixture(scope="module")
def head(tmp_path_factory, model):
    """A mask through the bundled prior's points, with two eyeballs, in the form of ICT-FaceKit's file."""
    prior, rng = model.solid.prior, np.random.default_rng(0)
    grid = np.mgrid[-70:71:10, -80:71:10].reshape(2, -1).T
    flat = np.r_[prior.mean[:2].T, grid[np.hypot(*(grid / (72, 85)).T) < 1]]
    values = np.r_[prior.mean[None], prior.modes[:, : prior.mean.size].reshape(-1, *prior.mean.shape)]
    skin = RBFInterpolator(flat[:68], values.transpose(2, 0, 1), kernel="linear")(flat).transpose(1, 0, 2)
    skin[0, :, :2], ball = flat, rng.normal(size=(60, 3))
    balls = np.zeros((len(skin), 2, len(ball), 3))
    balls[0] = (
        15 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + skin[0, IBUG.eyes].mean(1)[:, None] + (0, 0, 15)
    )
    parts = [
        Delaunay(flat).simplices[:, ::-1],
        *(ConvexHull(balls[0, k]).simplices + len(flat) + 60 * k for k in (0, 1)),
    ]
    shapes, count = np.concatenate([skin, balls.reshape(len(skin), -1, 3)], 1) / TO_CAMERA_MM, len(ibug.EXPRESSIONS)
    path = tmp_path_factory.mktemp("head") / "head.npz"
    np.savez(
        path,
        neutral=shapes[0],
        identity=shapes[1:-count],
        expression=shapes[-count:],
        expression_names=ibug.EXPRESSIONS,
        landmarks68=np.arange(68),
        triangles=np.concatenate(parts),
        material=np.repeat(range(3), [len(part) for part in parts]),
        material_names=["M_Face", "M_ScleraRight", "M_ScleraLeft"],
    )
    return path


def test_the_nearest_triangle_is_drawn_with_interpolated_values():
    places = np.array([[0, 20, 0, 0, 10, 0], [0, 0, 20, 0, 0, 10], [5, 5, 5, 1, 1, 1]], np.float32)
    values = np.array([places[0] + 2 * places[1], [0, 0, 0, 1, 1, 1]], np.float32)
    (ramp, near), depth = rasterise(places, np.array([[3, 4, 5], [0, 1, 2]]), values, 24)
    row, column = np.indices(depth.shape)
    assert (np.isfinite(depth) == (row + column <= 20)).all() and (near.round() == (row + column <= 10)).all()
    assert ramp[np.isfinite(depth)] == pytest.approx((column + 2 * row)[np.isfinite(depth)], abs=1e-3)


def test_a_redrawn_photo_carries_its_labels_with_it(head):
    mesh, points = HeadMesh.read(head), true_points(0)
    photo, plain = np.full((320, 320), 60, np.uint8), plain_prior(mesh)
    for x, y in points[[30, 48, 54]]:
        cv2.circle(photo, (round(16 * x), round(16 * y)), 48, 255, -1, cv2.LINE_AA, 4)
    portrait = Portrait(photo, as_complex(points), np.zeros(2), np.zeros(len(ibug.EXPRESSIONS)), True)
    fit = fit_portrait(plain, portrait)
    sitter, blank = Sitter(mesh, plain, plain, portrait, fit), np.zeros((320, 320), np.float32)

    def draw(azimuth, elevation, pose):
        take = Take(azimuth, elevation, portrait.expression, (0.0, 0.0), None, np.zeros(3))
        return sitter.draw(take, Looks(200, 200, 0, 0, 0.3, 1, 1), pose, blank, blank)

    again = draw(*fit.state[:2], Similarity(fit.linear, fit.shift))
    assert abs(again.points - portrait.points)[17:].max() < 0.7
    turned = draw(0.4, -0.2, Similarity(1.2j + 0.4, 150 + 170j))
    assert abs(turned.points - portrait.points).mean() > 20
    assert all(turned.photo[round(y), round(x)] > 200 for x, y in as_xy(turned.points[[30, 48, 54]]))


@pytest.fixture
def recipe(tmp_path, head, model):
    """One source with points, and an open one with meshes."""
    chosen, meshes = range(0, 120, 4), np.zeros((30, 478, 3), np.float32)
    (tmp_path / "photos").mkdir()
    for mesh, frame in zip(meshes, chosen):
        cv2.imwrite(str(tmp_path / f"photos/{frame}.jpg"), frames("turn")[frame])
        write_pts(tmp_path / f"photos/{frame}.pts", true_points(frame)[:68])
        mesh[ibug.MESH_VERTICES] = np.c_[true_points(frame), 0.9 * np.r_[model.solid.prior.mean[2], 0, 0]]
    expressions = [[float(TRUTH[frame].get(name, 0)) for name in ibug.EXPRESSIONS] for frame in chosen]
    files = [f"{frame}.jpg" for frame in chosen]
    np.savez(tmp_path / "meshes.npz", files=files, meshes=meshes, expressions=expressions, names=ibug.EXPRESSIONS)
    (tmp_path / "recipe.toml").write_text(f"""
        head = '{head}'
        scenes = "photos"
        faces = [
            {{ photos = "photos", meshes = "meshes.npz", share = 1, redrawn = 1, open = true, at_lens = true }},
            {{ photos = "photos", points = "ibug", share = 1, redrawn = 1 }},
        ]""")
    return tmp_path / "recipe.toml"


def test_training_gives_an_open_model_and_a_full_one(recipe):
    pytest.importorskip("torch")
    done = facetrack("train", "solid", recipe, "-o", recipe.parent / "face.npz", "--effort", 0.002)
    assert done.exit_code == 0, done.output
    assert {path.name for path in recipe.parent.glob("face*")} == {"face.npz", "face.open.npz"}
    (face,) = tracker.find_faces(frames("turn")[2], shape_model=recipe.parent / "face.npz")
    assert np.linalg.norm(face.landmarks - true_points(2)[:68], axis=1).mean() < 6
    assert face.landmarks_3d.shape == (68, 3) and "eyeBlinkLeft" in face.expression
    full, opened = (tracker.Tracker(shape_model=recipe.parent / name) for name in ("face.npz", "face.open.npz"))
    assert full.shape_model.solid.region_net and not opened.shape_model.solid.region_net


def test_a_widened_net_starts_by_computing_the_same():
    torch = pytest.importorskip("torch")
    from tracker.training.shape.point_net import WIDE, TrainablePointNet

    torch.manual_seed(0)
    narrow, patches = TrainablePointNet(20 * np.exp(1j * np.arange(9)), 3), torch.randn(4, 1, 92, 92)
    narrow(patches)  # moves the batch norms off their defaults
    wide = narrow.widened(WIDE)
    assert sum(map(torch.numel, wide.parameters())) > 1.5 * sum(map(torch.numel, narrow.parameters()))
    with torch.no_grad():
        torch.testing.assert_close(wide.eval()(patches), narrow.eval()(patches), atol=1e-4, rtol=0)


def test_labelled_covers_reach_their_faces(recipe):
    from tracker.training.solid.portraits import read_source
    from tracker.training.solid.sources import read_recipe

    source = read_recipe(recipe).faces[0]
    chosen, covered = read_source(source)[3].photo, np.linspace(0, 1, 68)
    np.savez(recipe.parent / "covers.npz", files=[chosen.name], covered=[covered])
    faces = {face.photo: face.covered for face in read_source(replace(source, covers=recipe.parent / "covers.npz"))}
    assert (faces.pop(chosen) == covered).all() and np.isnan(list(faces.values())).all()
    with pytest.raises(DataError, match=r"meshes\.npz: not a file from models/label_covers\.py"):
        read_source(replace(source, covers=source.meshes))


def test_training_resumes_from_its_checkpoint(tmp_path):
    torch = pytest.importorskip("torch")
    from tracker.training.nets import CHECKPOINT_STEPS, Spec, Stack, optimise

    def train(checkpoint, stop):
        torch.manual_seed(0)
        net, inputs, taken = Stack(20, [Spec(4), Spec(1, hidden=False)]), torch.randn(8, 20, 1, 1), []

        def loss_at(step):
            taken.append(step)
            return (net(inputs) - step % 3).square().mean()

        optimise(net, loss_at, range(stop), CHECKPOINT_STEPS + 20, 0.1, checkpoint)
        return net.export().weights, taken

    train(tmp_path / "run.pt", 25)
    (resumed, taken), (whole, _) = train(tmp_path / "run.pt", 40), train(None, 40)
    assert taken == list(range(20, 40)) and (resumed == whole).all()
    with pytest.raises(DataError, match=r"run\.pt: it is of another version"):
        optimise(Stack(20, [Spec(5)]), None, range(1), 1, 0.1, tmp_path / "run.pt")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('scenes = "photos"', "", "'scenes' is missing"),
        ('points = "ibug"', 'points = "other"', "needs `meshes`, or `points`"),
        ("share = 1", "share = 0", "must be positive"),
        ("at_lens", "at_lenz", "at_lenz"),
        ("meshes.npz", "recipe.toml", "not a file from models/label_faces.py"),
        ("head.npz", "none.npz", "none.npz"),
    ],
)
def test_a_bad_recipe_is_explained(recipe, old, new, message):
    pytest.importorskip("torch")
    recipe.write_text(recipe.read_text().replace(old, new))
    done = facetrack("train", "solid", recipe, "-o", recipe.parent / "face.npz")
    assert done.exit_code == 1 and message in done.output
