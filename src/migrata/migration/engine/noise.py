"""Random numbers from a counter: each depends only on the fish's key, the step and its purpose."""

from migrata.migration.engine.lanes import Floats, Ints, inline, sqrt, to_floats
from migrata.migration.engine.maths import log, sin_cos
from migrata.migration.engine.tile import Block

# The first of the draws set aside for each purpose, out of 16 a step.
DISPERSION, RANDOM, RANDOM_NORMAL, AIMLESS, SCRAMBLE, TIES = 0, 2, 3, 5, 6, 8


@inline
def _mix(bits: Ints) -> Ints:
    """A 32-bit avalanche hash, with the multipliers that Wellons found for lowbias32."""
    bits = (bits ^ (bits >> 16)) * 0x7FEB352D
    bits = (bits ^ (bits >> 15)) * (0x846CA68B - 2**32)
    return bits ^ (bits >> 16)


@inline
def uniform(fish: Block, step: int, purpose: int) -> Floats:
    """Between 0 and 1, and never either. Draws are counted from the fish's own release."""
    counter = (step - fish.first_step) * 16 + purpose
    bits = _mix(_mix(fish.key_low + counter) ^ fish.key_high)
    return (to_floats(bits >> 9) + 0.5) * 2.0**-23


@inline
def normal_pair(fish: Block, step: int, purpose: int) -> tuple[Floats, Floats]:
    """Two independent standard normal variates (Box and Muller 1958)."""
    radius = sqrt(log(uniform(fish, step, purpose)) * -2.0)
    sine, cosine = sin_cos(uniform(fish, step, purpose + 1))
    return radius * sine, radius * cosine
