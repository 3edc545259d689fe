"""Where results go. A new output is a module with a `FileSink`, and its entry below."""

from tracker.io.video import Source
from tracker.jobs.sinks.base import FileSink
from tracker.jobs.sinks.face_table import FaceTable
from tracker.jobs.sinks.overlays import OverlayAlbum, OverlayPicture, OverlayVideo
from tracker.jobs.sinks.timing_table import TimingTable

# Each frame is written, and each file named, from the last sink to the first. So the timings include the overlay's,
# and where the faces' table stands, the rest does too.
TABLES = (FaceTable, TimingTable)
OVERLAYS = (OverlayVideo, OverlayPicture, OverlayAlbum)
LIVE = (*TABLES, OverlayVideo)


def sinks_for(source: Source, overlay: bool) -> tuple[type[FileSink], ...]:
    if not overlay:
        return TABLES
    return *TABLES, (OverlayAlbum if source.several else OverlayPicture) if source.separate else OverlayVideo
