import cv2
import numpy as np
import pytest
from helpers import write_pts

from tracker.errors import DataError
from tracker.io.annotations import read_annotations, read_pts

POINTS = np.arange(24).reshape(12, 2)


@pytest.fixture
def folder(tmp_path):
    for name in "abc":
        cv2.imwrite(str(tmp_path / f"{name}.JPG"), np.zeros((30, 30), np.uint8))
        write_pts(tmp_path / f"{name}.pts", POINTS)
    return tmp_path


def test_pts_files_count_from_one_however_they_were_saved(folder):
    text = (folder / "a.pts").read_text()
    assert "\n1.000 2.000\n" in text
    (folder / "a.pts").write_bytes(("\ufeff" + text.replace("\n", " \r\n\r\n").replace(".000 ", ".000\t")).encode())
    np.testing.assert_array_equal([face.shape for face in read_annotations(folder)], [POINTS @ [1, 1j]] * 3)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("3.000 4.000", "3.000 x", "line 5"),
        ("3.000 4.000", "3.000", "line 5"),
        ("3.000 4.000", "nan 4", "line 5"),
        ("3.000 4.000\n", "", "line 15: 11 points"),
        ("}", "", "must stand between"),
    ],
)
def test_a_bad_pts_file_is_reported_by_line(folder, old, new, words):
    (folder / "b.pts").write_text((folder / "b.pts").read_text().replace(f"\n{old}", f"\n{new}"))
    with pytest.raises(DataError, match=f"b.pts.*{words}"):
        read_pts(folder / "b.pts")


def test_the_odd_one_out_and_a_missing_photo_are_named(folder):
    write_pts(folder / "a.pts", POINTS[:9])
    with pytest.raises(DataError, match=r"a\.pts: 9 points, where most faces have 12"):
        read_annotations(folder)
    (folder / "c.JPG").unlink()
    with pytest.raises(DataError, match=r"c\.pts: no photo"):
        read_annotations(folder)


def test_dlib_xml(folder):
    parts = "\n".join(f"<part name='{i}' x='{x}' y='{y}'/>" for i, (x, y) in sorted(enumerate(POINTS), key=str))
    text = f"<dataset><images>\n<image file='a.JPG'><box>\n{parts}\n</box><box ignore='1'/></image></images></dataset>"
    (folder / "faces.xml").write_text(text)
    ((photo, shape, _),) = read_annotations(folder / "faces.xml")
    assert photo == folder / "a.JPG"
    np.testing.assert_array_equal(shape, POINTS @ [1, 1j])
    for old, new, line in (("x='0'", "x='o'", 3), ("a.JPG", "z.jpg", 2), ("</box>", "", 15)):
        (folder / "faces.xml").write_text(text.replace(old, new))
        with pytest.raises(DataError, match=f"faces.xml, line {line}:"):
            read_annotations(folder / "faces.xml")
