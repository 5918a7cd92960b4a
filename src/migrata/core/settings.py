"""Settings files: TOML checked against a typed model, with messages that say what to change."""

import datetime as dt
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, cast, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from migrata.core import units, versions
from migrata.core.errors import InputError, suggestion
from migrata.core.inputs import note_reading

MAX_SETTINGS_BYTES = 16_000_000


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).resolve()


def _as_utc(time: dt.datetime) -> dt.datetime:
    return time.replace(tzinfo=dt.UTC) if time.tzinfo is None else time.astimezone(dt.UTC)


def _not_a_number(value: object) -> object:
    # pydantic would read 2016 or 20160110 as seconds since 1970.
    if isinstance(value, int | float) or (
        isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+", value.strip())
    ):
        raise InputError(f"{value} is not a date; write it as 2016-01-10T12:00:00Z")
    return value


def in_unit(unit: str) -> BeforeValidator:
    """Annotation for a float typed with a unit and held in `unit`. Pair it with `with_unit`."""
    return BeforeValidator(lambda text: units.quantity(text, unit))


def with_unit(unit: str) -> PlainSerializer:
    """Annotation that writes a float back with its unit."""
    return PlainSerializer(lambda value: f"{value!r} {unit}")


RelativePath = Annotated[Path, AfterValidator(_beside_settings)]
UtcTime = Annotated[dt.datetime, BeforeValidator(_not_a_number), AfterValidator(_as_utc)]
Seconds = Annotated[float, in_unit("s"), with_unit("s")]
Metres = Annotated[float, in_unit("m"), with_unit("m")]


class Settings(BaseModel):
    """A frozen table of settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_case(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str) or not info.field_name:
            return value
        choices = _parts_of(cls.model_fields[info.field_name].annotation)
        return next((c for c in choices if isinstance(c, str) and c.lower() == value.strip().lower()), value)

    @classmethod
    def from_file(cls, path: str | Path, overrides: Mapping[str, Any] | None = None) -> Self:
        """Read and check a TOML file. Its paths are relative to it.

        Args:
            path: The file.
            overrides: Values, by dotted key, that replace the file's.

        Returns:
            The settings.

        Example:
            >>> scenario = migration.Scenario.from_file("scenario.toml", {"release.count": 500})
        """
        path = Path(path)
        values = _overridden(read_toml(path), overrides or {})
        return cls.from_dict(values, folder=path.parent, source=str(path))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], folder: str | Path = ".", source: str = "settings") -> Self:
        """Check values that are laid out as in the TOML file.

        Args:
            values: Tables as dictionaries, and quantities as text with a unit.
            folder: What paths are relative to.
            source: What messages call these values.

        Returns:
            The settings.

        Example:
            >>> plan = migration.SweepPlan.from_dict({"seeds": 3})
        """
        if "format_version" not in cls.model_fields:
            values = dict(versions.SETTINGS.read(values, source))
            values.pop("format_version", None)
        try:
            return cls.model_validate(values, context={"folder": Path(folder)})
        except ValidationError as error:
            raise InputError(_explain(cls, error), source) from None

    @classmethod
    def of(cls, given: "Self | Mapping[str, Any] | str | Path") -> Self:
        """From the settings themselves, a mapping of them, or a TOML file."""
        if isinstance(given, str | Path):
            return cls.from_file(given)
        return given if isinstance(given, cls) else cls.from_dict(cast(Mapping[str, Any], given))

    def to_dict(self) -> dict[str, Any]:
        """Every setting, defaults included, in the form that `from_dict` reads."""
        return self.model_dump(mode="json", exclude_none=True)

    def changed(self, overrides: Mapping[str, Any]) -> Self:
        """Vary some settings.

        Args:
            overrides: New values by dotted key.

        Returns:
            A checked copy.

        Example:
            >>> slower = scenario.changed({"fish.speed": "0.1 m/s"})
        """
        given = self.model_dump(mode="json", exclude_unset=True)
        return self.from_dict(_overridden(given, overrides))


def read_toml(path: Path) -> dict[str, Any]:
    """The contents of a TOML file."""
    note_reading(path)
    try:
        if path.stat().st_size > MAX_SETTINGS_BYTES:
            raise InputError(f"{path} is over 16 MB, too large for a settings file. Is it the right file?")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.", path) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` texts. A value is TOML, or else plain text, so `time.step=3 h` needs no quotes."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"'{assignment}' needs a key and a value, such as seed=2.")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key.strip()] = text.strip()
    return overrides


def _overridden(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(values)
    for dotted, value in overrides.items():
        key, _, rest = dotted.partition(".")
        if rest:
            table = result.get(key) or {}
            if not isinstance(table, Mapping):
                raise InputError(f"Cannot set '{dotted}': '{key}' is not a table. Set it as a whole.")
            value = _overridden(table, {rest: value})
        result[key] = value
    return result


def _parts_of(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts_of(argument)


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    return (part for part in _parts_of(annotation) if isinstance(part, type) and issubclass(part, BaseModel))


def _keys_at(model: type[BaseModel], place: Iterable[str | int]) -> list[str]:
    for key in place:
        if isinstance(key, str) and key in model.model_fields:
            model = next(models_in(model.model_fields[key].annotation), model)
    return list(model.model_fields)


def _explain(model: type[BaseModel], error: ValidationError) -> str:
    # A misspelt key also leaves the right one missing; the misspelling is the cause.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = problem["loc"]
    name = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in place).lstrip(".")
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown key '{name}'. {suggestion(str(place[-1]), _keys_at(model, place[:-1]))}"
        case "missing":
            return f"'{name}' is missing. Add it."
        case "value_error":
            reason = str(problem["ctx"]["error"]).rstrip(".")
            reason += "" if reason.endswith("?") else "."
            return f"{name}: {reason}" if name else reason
        case _:
            return f"{name}: {problem['msg'].removeprefix('Input ')}, not {problem['input']!r}."
