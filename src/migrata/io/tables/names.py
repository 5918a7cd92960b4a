"""How names, labels, units and dates are spelt, and what two spellings of one have in common."""

import re
import unicodedata
from functools import lru_cache

import pandas as pd

UNIT = (
    r"(?i:[kcdmuµμn]?m|(?:kilo|centi|milli|micro)?met(?:er|re)s?|microns?|ft|feet|foot"
    r"|in|inch(?:es)?|fathoms?|fm|mi|miles?|nmi|dbar|[mkuµμn]?g|lbs?|oz|tonnes?"
    r"|ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?"
    r"|weeks?|months?|y|yrs?|years?|[kcm]?m(?:/[shd]| ?[shd]-1)|kn|kts?|knots?|%|‰|per ?mil(?:le)?"
    r"|pp[mbt]|psu|dB|°\s?[CFNSEW]?|deg\.? ?[CFNSEW]?"
    r"|celsius|fahrenheit|kelvin|(?:decimal )?degrees?(?:[_ ]\w+)?"
    r"|[muµμn]?(?:mol|g)/(?:mol|k?g|l)|(?:n|no\.?|ind\.?|[mk]?g)? ?(?:/k?m[23²³]|k?m-[23]))"
)
WHOLE_DATE = (
    r"\d{4}[-/.](?:0?[1-9]|1[0-2])[-/.]\d|^\d{4}(?:0[1-9]|1[0-2])\d\d(?:$|[T ]|\d{6}$)"
    r"|\d\W*[A-Za-z]{3,}\W*\d\d(?:\d\d)?(?:$|[^:\d])|[A-Za-z]{3,}\W*\d\d?\W+\d{4}"
)
# Cyrillic and Greek letters that print as Latin ones, and marks that do not print at all.
_LOOK_ALIKE = str.maketrans(
    "АВЕКМНОРСТУХΑΒΕΗΙΚΜΝΟΡΤΧ‐‑–—−’",  # noqa: RUF001
    "ABEKMHOPCTYXABEHIKMNOPTX-----'",
    "\u00ad\u200b\u200c\u200d\u2060\ufeff",
)


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    """A column's name without its case, spaces or punctuation.

    >>> name_key("Fish ID") == name_key("fish_id")
    True
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def name_words(name: str) -> str:
    """A name as lower-case words with single spaces: `dateCollectedUTC` is "date collected utc"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def split_name(name: str) -> tuple[str, str]:
    """A name and what it adds in brackets: `Depth (cm)` is "Depth" and "cm"."""
    match = re.fullmatch(r"(.+?)\s*[(\[]\s*([^()\[\]]*?)\s*[)\]]", name)
    return (match[1], match[2]) if match else (name, "")


def split_unit(name: str) -> tuple[str, str]:
    """Like `split_name`, but a unit may also be the last word, as in `depth_cm`."""
    match = re.fullmatch(rf"(.+?)(?:[\s_.,/-]+|(?<=[a-z])(?=[A-Z]))({UNIT})", name)
    return (match[1], match[2]) if match else split_name(name)


def label_key(label: object) -> str:
    """What two spellings of one label share: `North Bank` and `north_bank `, or `2006` and `2006.0`.

    >>> label_key("North  Bank") == label_key("north_bank")
    True
    """
    text = unicodedata.normalize("NFKC", str(label)).upper().translate(_LOOK_ALIKE).casefold()
    text = " ".join(re.sub(r"(?<=\w)[-_](?=\w)", " ", text).split()).rstrip(".") or text
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def label_keys(labels: pd.Index) -> pd.Index:
    """The `label_key` of many labels. Those of plain letters and digits are done all at once."""
    keys = pd.Series(labels.str.lower().str.replace("-", " ").str.replace("_", " "))
    unusual = ~labels.str.fullmatch(r"[A-Za-z0-9]+(?:[ _-][A-Za-z0-9]+)*")
    keys[unusual] = [label_key(label) for label in labels[unusual]]
    return pd.Index(keys)
