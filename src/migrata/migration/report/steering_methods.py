"""The methods' sentences on the ready-made orientations, the compass and schooling."""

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
    school = world.scenario.school
    if school and school.informed != 1:
        sentences.append(
            f"The chance that a fish knew the way was {_amount(world, 'school.informed')}, and the others "
            f"took a random bearing at intervals of {interval}."
        )
    if school:
        sentences.append(f"At each step they sensed the others within {school.radius:,g} m across water.")
    if school and school.heed:
        heed, alignment, attraction, repulsion = (
            _amount(world, f"school.{key}") for key in ("heed", "alignment", "attraction", "repulsion")
        )
        sentences.append(
            f"Those neighbours had a weight of {heed} in a fish's heading, made up of alignment "
            f"({alignment}), attraction ({attraction}) and repulsion within {school.kept_spacing:,g} m "
            f"({repulsion})."
        )
        usual = "an hour, or the time to swim the radius if that was less"
        lag = _amount(world, "school.lag") if school.lag else usual
        sentences.append(f"Alignment followed with a lag of {lag}.")
    return sentences


def _amount(world: World, key: str, suffix: str = "") -> str:
    given = world.scenario.parameters[key]
    unit = f" {given.unit}" if given.unit else suffix
    if given.is_open:
        return f"a value that was sought between {given.low:g} and {given.high:g}{unit}"
    return f"{given.low:g}{unit}"
