"""Where results go. A new output is a module with a `FileSink`, and its entry below."""

from collections.abc import Collection

from tracker.io.video import Source
from tracker.jobs.sinks.base import FileSink
from tracker.jobs.sinks.crops import FaceCrops, MouthCrops
from tracker.jobs.sinks.face_table import FaceTable
from tracker.jobs.sinks.overlays import OverlayAlbum, OverlayPicture, OverlayVideo
from tracker.jobs.sinks.timing_table import TimingTable

# Each frame is written, and each file named, from the last sink to the first. So the timings include the overlay's,
# crops are cut before it draws, and where the faces' table stands, the rest does too.
TABLES = (FaceTable, TimingTable)
OVERLAYS = (OverlayVideo, OverlayPicture, OverlayAlbum)
CROPS = {"face": FaceCrops, "mouth": MouthCrops}
OPTIONAL = (*OVERLAYS, *CROPS.values())
LIVE = (*TABLES, OverlayVideo)


def sinks_for(source: Source, overlay: bool, crops: Collection[str] = ()) -> tuple[type[FileSink], ...]:
    drawing = (OverlayAlbum if source.several else OverlayPicture) if source.separate else OverlayVideo
    return *TABLES, *[drawing] * overlay, *(sink for region, sink in CROPS.items() if region in crops)
