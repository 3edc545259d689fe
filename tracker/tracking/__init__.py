"""The frame loop and the life of a track."""
