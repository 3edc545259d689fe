"""Training of the face descriptor, and its calibration."""
