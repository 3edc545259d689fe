"""Fail unless a folder holds the results of sample_videos/crossing.mp4, with both of its faces fitted."""

import csv
import sys
from collections import Counter
from pathlib import Path

folder = Path(sys.argv[1])
with (folder / "crossing.csv").open(newline="") as file:
    rows = list(csv.DictReader(file))
fitted = Counter(row["face_id"] for row in rows if row["success"] == "1")
print("frames with landmarks, by id:", dict(fitted))
assert rows[-1]["frame"] == "150" and sum(count > 50 for count in fitted.values()) == 2
assert (folder / "crossing.overlay.mp4").stat().st_size > 10_000
