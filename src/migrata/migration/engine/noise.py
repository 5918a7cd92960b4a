"""Random numbers from a counter: each depends only on the fish's key, its moves so far and its stream."""

import zlib

from migrata.migration.engine.tile import Block
from migrata.migration.engine.vectors.lanes import Floats, Ints, inline, sqrt, to_floats
from migrata.migration.engine.vectors.maths import log, sin_cos

# Streams on the first page of 16 draws. A seed's results depend on these numbers.
DISPERSION, RANDOM, RANDOM_NORMAL, AIMLESS, SCRAMBLE, TIES = 0, 2, 3, 5, 6, 8
_DRAWS = 2**12
_taken: dict[int, str] = {}


def stream(name: str) -> int:
    """Declare a stream: the first of 4,096 draws a step that are its own."""
    first = (zlib.crc32(name.encode()) % (2**19 - 1) + 1) * _DRAWS
    if _taken.setdefault(first, name) != name:
        raise ValueError(f"the streams '{name}' and '{_taken[first]}' coincide: rename one")
    return first


@inline
def _mix(bits: Ints) -> Ints:
    """A 32-bit avalanche hash, with the multipliers that Wellons found for lowbias32."""
    bits = (bits ^ (bits >> 16)) * 0x7FEB352D
    bits = (bits ^ (bits >> 15)) * (0x846CA68B - 2**32)
    return bits ^ (bits >> 16)


@inline
def uniform_at(fish: Block, moves: Ints, draw: int) -> Floats:
    """Between 0 and 1, and never either, for a fish that has made so many `moves` since its release."""
    bits = _mix(_mix(fish.key_low + (moves * 16 + draw % 16)) ^ (fish.key_high + draw // 16 * 0x9E3779B9))
    return (to_floats(bits >> 9) + 0.5) * 2.0**-23


@inline
def uniform(fish: Block, step: int, draw: int) -> Floats:
    """New at each step or sub-step."""
    return uniform_at(fish, fish.moves, draw)


@inline
def lot(fish: Block, draw: int) -> Floats:
    """A uniform variate that a fish keeps for life."""
    return uniform_at(fish, fish.moves * 0, draw)


@inline
def normal_pair(fish: Block, step: int, draw: int) -> tuple[Floats, Floats]:
    """Two independent standard normal variates (Box and Muller 1958)."""
    return normal_pair_at(fish, fish.moves, draw)


@inline
def normal_pair_at(fish: Block, moves: Ints, draw: int) -> tuple[Floats, Floats]:
    radius = sqrt(log(uniform_at(fish, moves, draw)) * -2.0)
    sine, cosine = sin_cos(uniform_at(fish, moves, draw + 1))
    return radius * sine, radius * cosine
