"""How one input is sampled from its range."""

from dataclasses import dataclass

import numpy as np

KINDS = ("uniform", "log", "int")
SIGNS = {"+": [1], "-": [-1], "+-": [1, -1]}


@dataclass(frozen=True)
class Draw:
    """A uniform, log-uniform or whole value in the range, times one of the `signs` at random."""

    kind: str = "uniform"
    signs: str = "+"

    def __post_init__(self) -> None:
        if self.kind not in KINDS or self.signs not in SIGNS:
            raise ValueError(f"{self}: the kind is one of {KINDS}, and the signs one of {tuple(SIGNS)}")

    def sample(self, low: float, high: float, rows: int, rng: np.random.Generator) -> np.ndarray:
        if self.kind == "log":
            values = np.exp(rng.uniform(np.log(low), np.log(high), rows))
        elif self.kind == "int":
            values = rng.integers(int(np.ceil(low)), int(high), rows, endpoint=True).astype(float)
        else:
            values = rng.uniform(low, high, rows)
        return values if self.signs == "+" else values * rng.choice(SIGNS[self.signs], rows)

    def bounds(self, low: float, high: float) -> tuple[float, float]:
        ends = [sign * end for sign in SIGNS[self.signs] for end in (low, high)]
        return min(ends), max(ends)
