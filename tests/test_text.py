"""Tables and labels in the encodings that editors and spreadsheets save."""

import numpy as np
import pytest

from tracker.errors import DataError
from tracker.io.annotations import read_annotations, read_labels
from tracker.io.landmark_tables import read_series

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "windows-1252"]
COLUMNS = [f"{axis}_{i}" for i in range(5) for axis in "xy"]


@pytest.mark.parametrize("encoding", [*ENCODINGS, "utf-16-be"])
@pytest.mark.parametrize("name", ["€0.jpg", "José.jpg", "Ångström – ß.jpg"])
def test_tables(tmp_path, encoding, name):
    lines = [["file", *COLUMNS], [name, *map(str, range(10))]]
    text = "\ufeff" * (encoding == "utf-16-be") + "".join(",".join(line) + "\r\n" for line in lines)
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    np.testing.assert_array_equal(read_series(tmp_path / "a.csv").landmarks.ravel(), range(10))
    assert list(read_labels(tmp_path / "a.csv", "train")) == [tmp_path / name]


@pytest.mark.parametrize("encoding", [*ENCODINGS, "latin-1"])
def test_xml_whatever_it_declares(tmp_path, encoding):
    """dlib's own tool declares Latin-1, and writes the bytes of each name as the system has them."""
    (tmp_path / "José.jpg").touch()
    parts = "".join(f"<part name='{i}' x='{i}' y='1'/>" for i in range(5))
    text = (
        f"<?xml version='1.0' encoding='ISO-8859-1'?><images><image file='José.jpg'><box>{parts}</box></image></images>"
    )
    (tmp_path / "a.xml").write_bytes(text.encode(encoding))
    assert read_annotations(tmp_path / "a.xml")[0].photo == tmp_path / "José.jpg"


@pytest.mark.parametrize("read", [read_series, read_annotations, lambda path: read_labels(path, "train")])
def test_what_is_no_table_is_a_data_error(tmp_path, rng, read):
    endless_quote = ",".join(["file", *COLUMNS]) + '\n"' + "1,2\n" * 99_000
    for content in (b"", b"\xff\xfe", rng.bytes(5001), b"\xff\xfe" + rng.bytes(5001), endless_quote.encode()):
        (tmp_path / "a.csv").write_bytes(content)
        with pytest.raises(DataError, match=r"a\.csv"):
            read(tmp_path / "a.csv")
