"""The claims under test, and their verdicts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tracker.studies.report import Verdict, cell
from tracker.studies.stability.scores import Scores, difference, pooled

# A frozen output, or one that gives up on hard frames, would win on steadiness alone.
HELD_MARGIN, LAG_MARGIN = 10.0, 33.0  # percentage points; milliseconds


class Claim(NamedTuple):
    text: str
    figure: str  # of which less is better
    better: str
    worse: str


CLAIMS = (
    Claim("BTSM is steadier than ASM across iterations", "last_step", "btsm-cold", "asm-cold"),
    Claim("BTSM is steadier than ASM across frames, started cold", "flicker", "btsm-cold", "asm-cold"),
    Claim("BTSM is steadier than ASM across frames, started warm", "flicker", "btsm-warm", "asm-warm"),
    Claim("BTSM is more accurate than ASM", "nme", "btsm-cold", "asm-cold"),
    Claim("Warm starts make BTSM steadier", "flicker", "btsm-warm", "btsm-cold"),
    Claim("Warm starts save BTSM iterations", "iterations", "btsm-warm", "btsm-cold"),
    Claim("The default tracker is steadier than the published BTSM", "flicker", "default", "btsm-warm"),
    Claim("The learned observer is steadier than profile search", "flicker", "learned-btsm-warm", "btsm-warm"),
    Claim("With the learned observer, BTSM is steadier than ASM", "flicker", "learned-btsm-warm", "learned-asm-warm"),
    Claim("The temporal prior adds steadiness", "flicker", "default", "learned-btsm-warm"),
)


def judge(variants: Mapping[str, Sequence[Scores]]) -> tuple[list[Verdict], list[dict[str, Any]]]:
    """The verdict on each claim whose variants were run, and the differences behind them."""
    verdicts, differences, figures = [], [], {name: pooled(clips) for name, clips in variants.items()}
    for text, name, better, worse in CLAIMS:
        if name not in figures.get(better, ()) or worse not in figures:
            continue
        gain = difference(variants[worse], variants[better], name)
        verdict = gain.exceeds(0)
        evidence = f"{name.replace('_', ' ')}: " + ", ".join(
            f"{cell(figures[each][name])} for {each}" for each in (better, worse)
        )
        evidence += f"; lower by {gain} on the frames that both hold."
        winner, loser = (figures[each] for each in (better, worse)[:: 1 if gain.value > 0 else -1])
        if winner["held"] < loser["held"] - HELD_MARGIN or winner["lag_ms"] > max(loser["lag_ms"], 0) + LAG_MARGIN:
            verdict, evidence = "undecided", evidence + " But the lower one lags more or holds fewer frames."
        verdicts.append(Verdict(text, verdict, evidence))
        differences.append({"figure": name, "of": worse, "minus": better, **gain._asdict()})
    return verdicts, differences
