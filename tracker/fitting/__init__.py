"""From a head to a fit: the observer's loop, flow, the temporal prior, smoothing and pose."""
