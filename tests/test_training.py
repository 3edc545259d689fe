"""Small real trainings and experiments, on photos made from the sample clips."""

import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import facetrack, follow, frames, motion, moved, shapes, true_shapes, write_pts

import tracker
from tracker.btsm.learned import locate
from tracker.fitting.pose import pose_angles, projector, rotation
from tracker.geometry import Head, Similarity, as_xy
from tracker.io.annotations import read_pts
from tracker.io.images import read_image
from tracker.progress import silent
from tracker.studies.papers.portraits import load_muct
from tracker.training.data.faces import load_faces
from tracker.training.data.markup import learn_solid, mirror_order
from tracker.training.data.scenes import load_scenes
from tracker.training.shape.train import crops_of


@pytest.fixture(scope="module")
def data(tmp_path_factory, labelled):
    """A whole data folder in miniature."""
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for part in ("landmarks/train", "landmarks/test/common", "detection/train"):
        shutil.copytree(labelled, root / part)
    boxes = [
        f"{i}.jpg,{p.shift.real - 56:.0f},{p.shift.imag - 75:.0f},112,150" for i, p in enumerate(motion("sway")[::4])
    ]
    (root / "detection/train/labels.csv").write_text("\n".join(["file,x,y,w,h", *boxes]))
    for split in ("train", "test"):
        (root / "backgrounds" / split).mkdir(parents=True)
        for index in range(14):
            noise = cv2.GaussianBlur(rng.normal(size=(120, 160)), (0, 0), 2 + index % 3)
            cv2.imwrite(
                str(root / "backgrounds" / split / f"{index}.jpg"),
                cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U),
            )
    for name in ("pointing04", "london"):
        (root / "heads" / name).mkdir(parents=True)
        table = ["file,subject,split,yaw,pitch,x,y,w,h"]
        for index in range(168):
            frame = 45 + index % 20
            centre = motion("crossing")[frame].shift
            cv2.imwrite(
                str(root / "heads" / name / f"{index}.jpg"),
                moved(frames("crossing")[frame], Similarity(1, 110 + 110j - centre), (220, 220)),
            )
            table.append(
                f"{index}.jpg,{index // 7},{'train' if index < 126 else 'test'},{index % 7 * 15},0,70,58,80,105"
            )
        (root / "heads" / name / "labels.csv").write_text("\n".join(table))
    return root


def test_any_markup_trains_and_tracks(tmp_path, labelled):
    chosen = [*range(0, 17, 2), 17, 19, 21, 22, 24, 26, 30, 36, 39, 42, 45, 48, 51, 54, 57]
    for photo in labelled.glob("*.jpg"):
        shutil.copy(photo, tmp_path)
        write_pts(tmp_path / f"{photo.stem}.pts", as_xy(read_pts(photo.with_suffix(".pts"))[chosen]))
    for name in ("a.npz", "b.npz"):
        assert facetrack("train", "shape", tmp_path, "-o", tmp_path / name, "--observer", "profile").exit_code == 0
    results = follow(frames("sway")[:30], shape_model=tmp_path / "a.npz")
    assert abs(shapes(results) - true_shapes("sway")[:30, chosen]).mean() < 3
    np.testing.assert_array_equal(shapes(results), shapes(follow(frames("sway")[:30], shape_model=tmp_path / "b.npz")))
    assert (
        "--overwrite" in facetrack("train", "shape", tmp_path, "-o", tmp_path / "a.npz", "--observer", "profile").stderr
    )


def test_the_observer_learns(tmp_path, labelled):
    pytest.importorskip("torch")
    assert facetrack("train", "shape", labelled, "-o", tmp_path / "s.npz", "--effort", 0.2).exit_code == 0
    mine = follow(frames("sway")[:10], shape_model=tmp_path / "s.npz")
    assert abs(shapes(mine) - true_shapes("sway")[:10]).mean() < 3


def test_the_trained_net_and_its_compiled_twin_agree(labelled):
    torch = pytest.importorskip("torch")
    from tracker.training.nets import as_maps
    from tracker.training.shape.point_net import TrainablePointNet

    torch.manual_seed(0)
    crops = crops_of(load_faces(labelled, silent), 0)
    net, patches = TrainablePointNet(crops.mean, measures=3), crops.batch(8).patches
    for _ in range(60):  # fills the normalisation's statistics
        net(as_maps(patches))
    _, points, log_spread, *extras = (each.detach().numpy()[0] for each in net.eval()(as_maps(patches)))
    compiled, spread, more = locate(net.export(), patches[0], 1 + 0j, 0j, 1.0)
    np.testing.assert_allclose(as_xy(compiled), points, atol=0.01)
    np.testing.assert_allclose(np.log(spread), log_spread, atol=0.01)
    np.testing.assert_allclose(more[: 68 + 6], np.concatenate(extras), atol=0.01)


def test_the_labelled_head_training_finds_the_heads_it_was_shown(tmp_path, data):
    pytest.importorskip("torch")
    assert facetrack("train", "heads", data, "-o", tmp_path / "h.npz", "--effort", 0.015).exit_code == 0
    face = max(tracker.find_faces(frames("sway")[0], head_model=tmp_path / "h.npz"), key=lambda each: each.confidence)
    assert abs(Head.from_box(face.box).centre - motion("sway")[0].shift) < 20


def test_heads_are_learned_without_labels_and_the_model_tracks(tmp_path, labelled):
    arguments = "--face-share", 0.42, "--effort", 0.2
    assert facetrack("train", "heads", labelled, "-o", tmp_path / "h.npz", *arguments).exit_code == 0
    results = follow(frames("sway")[:40], head_model=tmp_path / "h.npz")
    assert abs(shapes(results[20:]) - shapes(follow(frames("sway")[:40])[20:])).mean() < 1


def test_symmetry_and_depth_are_read_off_the_labels(model, rng):
    mean = model.prior.mean
    solid = np.c_[as_xy(mean), np.ptp(mean.real) * 0.55 * (mean.real / mean.real.max()) ** 2]
    yaws = rng.uniform(-0.5, 0.5, 300)
    views = np.array([solid @ rotation(rng.normal(0, 0.1), yaw, 0).T @ [1, 1j, 0] for yaw in yaws])
    assert list(mirror_order(views)[[0, 8, 36, 48]]) == [16, 8, 45, 54]
    assert len(mirror_order(views[:, :20])) == 0
    projection = projector(*learn_solid(views))
    np.testing.assert_allclose([pose_angles(projection, view)[1] for view in views], yaws, atol=0.05)


def test_evaluate_measures_a_known_error(tmp_path, labelled):
    for photo in sorted(labelled.glob("*.jpg"))[:4]:
        points = tracker.find_faces(read_image(photo))[0].landmarks
        shutil.copy(photo, tmp_path)
        write_pts(tmp_path / f"{photo.stem}.pts", points + 0.05 * (points[45] - points[36]))
    cv2.imwrite(str(tmp_path / photo.name), np.zeros((360, 480), np.uint8))
    facetrack("evaluate", tmp_path, "-o", tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    assert [results[key] for key in ("found_percent", "nme", "auc10")] == pytest.approx([75, 5, 37.5], abs=0.1)


def test_a_data_set_says_what_its_labels_mean(tmp_path, data):
    for part in ("landmarks/train", "detection/train", "backgrounds/train"):
        shutil.copytree(data / part, tmp_path / part)
    (folder := tmp_path / "heads/cfp").mkdir(parents=True)
    shutil.copy(data / "heads/london/0.jpg", folder)
    (folder / "labels.csv").write_text("file,yaw,x,y,w,h,px0,py0,px1,py1\n0.jpg,-90,70,58,80,105,10,20,30,40")

    def label():
        return next(each for scene in load_scenes(tmp_path, silent)[::-1] for each in scene.labels)

    assert np.degrees(label().head.yaw) == -90 and np.isnan(label().parts).all()
    (folder / "labels.toml").write_text("yaw_scale = 0.5\nangle_trust = 0.1\neye = [0]\nnose = [1]\nmouth = [0, 1]")
    head, parts, trust, _ = label()
    assert (np.degrees(head.yaw), trust[1], *parts[[0, 2, 3]]) == (-45, 0.1, 10 + 20j, 30 + 40j, 20 + 30j)
    (folder / "labels.toml").write_text("eye = [1]\nother_eye = [0]\nnose = [1]\nmouth = [2]")
    np.testing.assert_array_equal(label().parts, [30 + 40j, 10 + 20j, 30 + 40j, np.nan])
    for text in ("yaw_scale = nan", "yaw = 1", "eye = [0]", "eye = 1\nnose = 1\nmouth = 1", "["):
        (folder / "labels.toml").write_text(text)
        with pytest.raises(tracker.DataError, match=r"labels\.toml"):
            label()


def reproduced(paper, data, folder, *options):
    done = facetrack("reproduce", paper, "--data", data, "-o", folder, "--quick", *options)
    assert done.exit_code == 0 and "supported" not in done.stdout
    assert "verdicts" not in json.loads((folder / "results.json").read_text())
    assert (folder / "report.html").read_text("utf-8").count("data:image/png") >= 3
    return json.loads((folder / "results.json").read_text())


def test_the_btsm_experiment_fits_faces_under_each_rule(tmp_path, data):
    results = reproduced("btsm", data, tmp_path)
    errors = [each["median_error"] for each in results["methods"].values()]
    assert len(set(errors)) >= 3 and np.median(errors) < 3  # a start is off by tens of % of the eye span
    steps = [each["last_step"] for each in results["oscillation"].values()]
    assert len(set(steps)) >= 6 and max(steps) < 1  # each change has an effect; their order is chance on one face


def test_muct_is_split_by_person_and_read_from_the_front(tmp_path, rng):
    (tmp_path / "muct/jpg").mkdir(parents=True)
    lines = [",".join(["name", "tag", *(f"{axis}{i:02}" for i in range(76) for axis in "xy")])]
    for person in range(1, 13):
        for name in (f"i{person:03}qa-fn", f"i{person:03}re-fn", f"i{person:03}qb-fn", f"ir{person:03}qa-fn"):
            lines.append(",".join([name, "0000", *[str(person)] * 152]))
            cv2.imwrite(str(tmp_path / f"muct/jpg/{name}.jpg"), np.zeros((8, 8), np.uint8))
    (tmp_path / "muct/muct76-opencv.csv").write_text("\n".join([*lines, "i001qd-fn,0000" + ",0" * 152]))
    photos = load_muct(tmp_path, False, rng, silent)
    parts = [faces.shapes[:, 0].real for faces in (photos.training, photos.validation, photos.test)]
    assert [(len(part), len(set(part))) for part in parts] == [(12, 6), (4, 2), (8, 4)]
    assert len(set(np.concatenate(parts))) == 12 and list(photos.people.astype(int)) == list(parts[2])
    done = facetrack("reproduce", "btsm", "--photos", "muct", "--data", tmp_path / "muct", "-o", tmp_path)
    assert done.exit_code == 1 and "muct76-opencv.csv" in done.stderr


def test_the_constellation_experiment_tells_heads_from_clutter(tmp_path, data):
    results = reproduced("constellation", data, tmp_path, "--seed", 3)
    assert results["segment_models_correct_percent"] >= 80 and results["by_seed"]["seed"] == [3, 4]


def test_training_ends_with_its_scores(tmp_path, labelled):
    pytest.importorskip("torch")
    command = [sys.executable, "-m", "tracker", "train", "shape", labelled, "-o", tmp_path / "m.npz", "--effort=0.01"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "held-out" in done.stdout and not done.stderr
