"""The claims under test, the measures that bear on each, and their verdicts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tracker.studies.intervals import combined
from tracker.studies.report import Verdict, cell
from tracker.studies.stability.scores import Scores, difference, pooled
from tracker.studies.stability.units import TITLES
from tracker.studies.stability.variants import DEFAULT, OWN

# A frozen output, or one that gives up on hard frames, would win on steadiness alone.
HELD_MARGIN, GAIN_MARGIN, LAG_MARGIN = 10.0, 20.0, 33.0  # percentage points, twice; milliseconds
MOST_UNCONVERGED = 50.0  # % of frames, beyond which a count of iterations says more of their cap than of the search

ACROSS_FRAMES = ("flicker", "still_jitter", "moving_jitter")
ACROSS_ITERATIONS = ("last_step", "oscillating_percent", "unconverged_percent")
ACCURACY = ("nme",)
TO_CONVERGE = ("iterations_to_converge",)


class Claim(NamedTuple):
    text: str
    better: str
    worse: str
    figures: tuple[str, ...] = ACROSS_FRAMES  # of which less is better; the first is the main one


CLAIMS = (
    Claim("BTSM is steadier than ASM across iterations", "btsm-cold", "asm-cold", ACROSS_ITERATIONS),
    Claim("BTSM is steadier than ASM across frames, started cold", "btsm-cold", "asm-cold"),
    Claim("BTSM is steadier than ASM across frames, started warm", "btsm-warm", "asm-warm"),
    Claim("BTSM is more accurate than ASM", "btsm-cold", "asm-cold", ACCURACY),
    Claim("Warm starts make BTSM steadier", "btsm-warm", "btsm-cold"),
    Claim("Warm starts save BTSM iterations", "btsm-warm", "btsm-cold", TO_CONVERGE),
    Claim("The default tracker is steadier than the published BTSM", DEFAULT, "btsm-warm"),
    Claim("The learned observer is steadier than profile search", "learned-btsm-warm", "btsm-warm"),
    Claim("With the learned observer, BTSM is steadier than ASM", "learned-btsm-warm", "learned-asm-warm"),
    Claim("The temporal prior and the 3D model add steadiness", DEFAULT, "learned-btsm-warm"),
)


def _prices(winner: Mapping[str, float], loser: Mapping[str, float], accuracy: bool) -> Iterator[str]:
    """What the winner pays for its lead. An error already counts lag and stiffness."""
    if winner["held"] < loser["held"] - HELD_MARGIN:
        yield f"holds {cell(winner['held'])} % of frames against {cell(loser['held'])}"
    if accuracy:
        return
    if winner["lag_ms"] > max(loser["lag_ms"], 0) + LAG_MARGIN:
        yield f"lags {cell(winner['lag_ms'])} ms against {cell(loser['lag_ms'])}"
    gain = (
        "true_gain"
        if all(math.isfinite(each.get("true_gain", math.nan)) for each in (winner, loser))
        else "grimace_gain"
    )
    if winner[gain] < min(loser[gain], 100) - GAIN_MARGIN:
        yield f"follows {cell(winner[gain])} % of an expression against {cell(loser[gain])}"


def judge(variants: Mapping[str, Sequence[Scores]]) -> tuple[list[Verdict], list[dict[str, Any]]]:
    """The verdict on each claim whose variants were run, and the differences behind them."""
    verdicts, differences, figures = [], [], {name: pooled(clips) for name, clips in variants.items()}
    others = [
        Claim(f"The default tracker is steadier than {name}", DEFAULT, name) for name in variants if name not in OWN
    ]
    for text, better, worse, names in (*CLAIMS, *others):
        if names[0] not in figures.get(better, ()) or worse not in figures:
            continue
        gains = [difference(variants[worse], variants[better], name) for name in names]
        lines = [f"{better} against {worse}:"]
        for name, gain in zip(names, gains):
            (title, unit), pair = TITLES[name], " against ".join(cell(figures[each][name]) for each in (better, worse))
            margin = f"lower by {gain}" if math.isfinite(gain.value) else "too few frames in common"
            lines.append(f"{title}, {pair} {unit}; {margin}")
            differences.append({"claim": text, "figure": name, "of": worse, "minus": better, **gain._asdict()})
        verdict = combined(gains)
        winner, loser = (worse, better) if verdict == "contradicted" else (better, worse)
        if names == TO_CONVERGE:
            rates = {each: 100 - figures[each]["unconverged_percent"] for each in (better, worse)}
            lines.append("; ".join(f"{each} converges on {cell(rate)} % of frames" for each, rate in rates.items()))
            if failing := [each for each, rate in rates.items() if not rate >= 100 - MOST_UNCONVERGED]:
                verdict = "undecided"
                lines.append(f"{'Neither converges' if failing[1:] else f'{failing[0]} does not converge'} on most.")
        prices = list(_prices(figures[winner], figures[loser], names == ACCURACY))
        if prices and verdict in ("supported", "contradicted"):
            verdict = "mixed"
            lines.append(f"But {winner} {', and '.join(prices)}.")
        verdicts.append(Verdict(text, verdict, "\n".join(lines)))
    return verdicts, differences
