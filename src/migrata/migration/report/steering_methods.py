"""The methods' sentences on the ready-made orientations and the compass."""

from migrata.migration.world import World


def orientation_sentence(world: World, kind: str) -> str:
    """Nothing for a behaviour that is no orientation."""
    settings = world.scenario.behaviour
    if kind in ("upstream", "downstream"):
        way = "against" if kind == "upstream" else "with"
        if not settings.least_current:
            return f"They swam {way} the current."
        least = _amount(world, "behaviour.least_current")
        return f"They swam {way} the current where its speed exceeded {least}, and elsewhere at random."
    if kind == "homing":
        distance = _amount(world, "behaviour.sensing_distance")
        return f"Within {distance} of a ground by water they swam toward it, and elsewhere at random."
    if kind == "kinesis":
        preferred, tolerance = (_amount(world, f"behaviour.{key}") for key in ("preferred", "tolerance"))
        return (
            f"They sought a {str(settings.sense).replace('_', ' ')} of {preferred} by kinesis: each kept its "
            "course while it came nearer to that value, took a random one otherwise, and slowed near it by "
            f"a Gaussian curve with a width of {tolerance}."
        )
    return ""


def steering_sentences(world: World, kind: str) -> list[str]:
    """What came between the behaviour's choice and the way that the fish took."""
    if kind == "passive":
        return []
    interval = _amount(world, "compass.interval")
    sentences = []
    if world.scenario.compass.error:
        sentences.append(
            "Each bearing was wrong by a normal angle with a standard deviation of "
            f"{_amount(world, 'compass.error', ' degrees')}, drawn anew at intervals of {interval}."
        )
    elif "random" in orientation_sentence(world, kind):
        sentences.append(f"Random bearings were drawn anew at intervals of {interval}.")
    return sentences


def _amount(world: World, key: str, suffix: str = "") -> str:
    given = world.scenario.parameters[key]
    unit = f" {given.unit}" if given.unit else suffix
    if given.is_open:
        return f"a value that was sought between {given.low:g} and {given.high:g}{unit}"
    return f"{given.low:g}{unit}"
