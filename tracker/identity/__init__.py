"""From a head to who it is: descriptors and the gallery."""
