"""From a frame to heads: the scan, its schedule and the verifier."""
