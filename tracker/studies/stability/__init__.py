"""How steady each variant of the tracker is on a video, and what that says of the paper's claims."""
