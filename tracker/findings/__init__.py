"""What a folder of results says of each person: `facetrack report`."""
