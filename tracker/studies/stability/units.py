"""Each figure's title and unit, and tables of them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

SPAN = "% span"  # of the distance between the outer eye corners
STEADINESS = {
    "held": ("held", "% of frames"),
    "lag_ms": ("lag", "ms"),
    "flicker": ("flicker", SPAN),
    "still_jitter": ("jitter, still", SPAN),
    "sway_jitter": ("jitter, sway", SPAN),
    "moving_jitter": ("jitter, moving", SPAN),
    "reversal_gap": ("reversal gap", SPAN),
    "movement": ("movement", SPAN),
    "acceleration": ("acceleration", SPAN),
}
RESPONSE = {
    "grimace_gain": ("gain, grimace", "%"),
    "grimace_lag_ms": ("lag, grimace", "ms"),
    "true_gain": ("gain, truth", "%"),
    "true_lag_ms": ("lag, truth", "ms"),
    "nme": ("NME", SPAN),
    "normalised_mean_flicker": ("NMF", "% of the face"),
}
SIGNALS = {
    f"{signal}_{kind}": (f"{signal} {kind}", unit)
    for signal, unit in (("pose", "degrees"), ("pupil", SPAN), ("expression", "% of the range"))
    for kind in ("flicker", "jitter")
}
SEARCH = {
    "iterations": ("iterations", "a frame"),
    "oscillating_percent": ("oscillating", "% of frames"),
    "last_step": ("last step", SPAN),
    "weight_p": ("weight p", "0 to 1"),
    "ms_per_frame": ("time", "ms a frame"),
    "unconverged_percent": ("not converged", "% of frames"),
    "iterations_to_converge": ("iterations to converge", "a frame"),
}
TITLES = STEADINESS | RESPONSE | SIGNALS | SEARCH


def table(figures: Mapping[str, Mapping[str, Any]], names: Iterable[str]) -> list[Sequence[Any]]:
    """Rows and columns in which nothing was measured are left out."""
    cells = {row: {name: values.get(name, math.nan) for name in names} for row, values in figures.items()}
    shown = [name for name in names if any(math.isfinite(values[name]) for values in cells.values())]
    rows = [[row, *map(values.get, shown)] for row, values in cells.items() if any(map(math.isfinite, values.values()))]
    return [["", *("\n".join(TITLES[name]) for name in shown)], *rows] if rows else []
