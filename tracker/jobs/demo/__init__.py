"""What the window of `facetrack live` shows."""
