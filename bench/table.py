"""Results as lines of a table, printed as they come."""

from bench.comparison import Result

_UNITS = ("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)


def line(setting: str, result: Result) -> str:
    figures = dict(result.figures)
    seconds = figures.pop("seconds")
    unit, scale = next(((unit, scale) for unit, scale in _UNITS if seconds >= scale), _UNITS[-1])
    spread = f"+-{result.spread:.0%}" if len(result.samples) > 1 else "once"
    notes = [f"{speedup:.2f}x vs {baseline}" for baseline, speedup in result.speedups.items()]
    notes += [f"{name} {_figure(value)}" for name, value in figures.items()]
    time = f"{seconds / scale:7.2f} {unit:2} {spread:5}"
    return f"  {setting:38} {result.contender:16} {time}  {', '.join(notes)}".rstrip()


def _figure(value: float) -> str:
    return ("yes" if value else "NO") if isinstance(value, bool) else f"{value:.4g}"
