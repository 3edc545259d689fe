"""The accounts of one frame."""

from time import perf_counter


class Stopwatch:
    """Each call charges the time since the last one to a stage."""

    def __init__(self) -> None:
        self.began = self._last = perf_counter()
        self._detection = self._observation = self._em = 0.0
        self.em_iterations = self.cold_starts = self.warm_starts = 0

    def _lap(self) -> float:
        before, self._last = self._last, perf_counter()
        return 1000 * (self._last - before)

    def detected(self) -> None:
        self._detection += self._lap()

    def observed(self) -> None:
        self._observation += self._lap()

    def estimated(self, iterations: int) -> None:
        self._em += self._lap()
        self.em_iterations += iterations

    def totals(self) -> tuple[float, float, float, float, int, int, int]:
        """The fields of `Timings`."""
        stages = self._detection, self._observation, self._em, 1000 * (perf_counter() - self.began)
        return *stages, self.em_iterations, self.cold_starts, self.warm_starts
