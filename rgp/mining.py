"""Exploitation: the subexpressions that the hall of fame has in common (section 4.2)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from gpcore import Elite, Program


class Piece(NamedTuple):
    program: Program
    quality: float  # the mean fitness, which is minus the loss, of the elites that contain it
    recurrence: float  # the share of elites that contain it


def mine(elites: Sequence[Elite], sizes: tuple[int, int]) -> list[Piece]:
    """Return the distinct subtrees of the elites whose sizes lie in the range, with their scores."""
    losses: dict[Program, list[float]] = defaultdict(list)
    for program, loss in elites:
        for piece in _pieces(program, *sizes):
            losses[piece].append(loss)
    return [Piece(piece, -sum(own) / len(own), len(own) / len(elites)) for piece, own in losses.items()]


def rank(pieces: Iterable[Piece]) -> list[Piece]:
    """Order pieces by size, then quality, then recurrence, greatest first."""
    return sorted(pieces, key=lambda piece: (-piece.program.size, -piece.quality, -piece.recurrence))


def rank_by_quality(pieces: Iterable[Piece]) -> list[Piece]:
    """Order pieces by quality, then size, then recurrence: the rule that section 4.2 argues against."""
    return sorted(pieces, key=lambda piece: (-piece.quality, -piece.program.size, -piece.recurrence))


def prune(ranked: Iterable[Piece], count: int) -> list[Program]:
    """Keep the first `count` pieces that are not part of one kept before."""
    kept: list[Program] = []
    covered: set[Program] = set()
    for piece, _, _ in ranked:
        if len(kept) == count:
            break
        if piece not in covered:
            kept.append(piece)
            covered.update(_pieces(piece, 1, piece.size))
    return kept


@lru_cache(maxsize=1024)  # elites last for many stages
def _pieces(program: Program, smallest: int, largest: int) -> tuple[Program, ...]:
    sizes = program.nodes["size"].tolist()
    return tuple(
        dict.fromkeys(program.subtree(at) for at, size in enumerate(sizes) if smallest <= size <= largest)
    )
