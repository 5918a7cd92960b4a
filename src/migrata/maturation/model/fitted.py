"""A fitted model, and the JSON file that holds it."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from migrata.core.errors import InputError, command
from migrata.core.inputs import note_reading
from migrata.core.versions import Format
from migrata.io.files import to_json
from migrata.maturation.model.design import UNKNOWN, Design, Sample
from migrata.maturation.model.discriminant import Discriminant
from migrata.maturation.model.network import RingNetwork
from migrata.maturation.model.pooled import Pooled
from migrata.maturation.model.validation import MODELS, Classifier
from migrata.maturation.settings import MAX_MATURATION_AGE

MODEL_FILE = "model.json"
MODEL_KIND = "migrata maturation model"
MODEL_FORMAT = Format(version=1)
MAX_MODEL_BYTES = 50_000_000
_FEWEST_OLD_FISH = 5  # at the oldest ages together, to tell whether maturation has ended by then
_STILL_MATURING = 0.15  # if so many of those have only just matured, others will mature later still
_WORTHWHILE_GAIN = 0.03  # in accuracy; less than this would not repay measuring the rings
_QUOTED = ("exact", "exact_low", "exact_high", "gain", "gain_low", "gain_high")


@dataclass(frozen=True, repr=False)
class Model:
    """All that `predict` needs: the classifiers, and what the labelled fish were like."""

    design: Design
    pooled: Pooled
    discriminant: Discriminant
    network: RingNetwork
    replicates: tuple[Pooled, ...]
    labelled_by_age: np.ndarray
    typical_widths: np.ndarray
    """The median of each ring."""
    growth_spread: np.ndarray
    """How much growth differs between year classes: see `cohort_growth`."""
    unit: str | None
    synthetic: bool
    scores: dict[str, dict[str, Any]]
    """Cross-validated, by model."""

    def __repr__(self) -> str:
        fish = f"{self.labelled_by_age.sum():,}{' synthetic' if self.synthetic else ''} fish"
        return f"A model of {self.subject}, from {fish}."

    @property
    def subject(self) -> str:
        return "age at maturation" if self.design.target == "age" else "maturity at capture"

    @property
    def rings_add_little(self) -> bool:
        """Whether the pooled model's gain over the majority class is small."""
        return bool(self.scores["pooled"]["gain"] < _WORTHWHILE_GAIN)

    def skill(self) -> list[str]:
        """The held-out scores, in sentences."""
        exact = {name: f"{scores['exact']:.1%}" for name, scores in self.scores.items()}
        gain, low, high = (100 * self.scores["pooled"][key] for key in ("gain", "gain_low", "gain_high"))
        if self.rings_add_little:
            verdict = "The rings add little or nothing to"
        elif low <= 0:
            verdict = "These fish are too few to show that the rings improve on"
        else:
            verdict = "The rings improve on"
        return [
            f"On held-out fish the pooled model is exactly right for {exact['pooled']}, discriminant "
            f"analysis for {exact['discriminant']}, the network for {exact['network']} and the majority "
            f"class for {exact['majority']}.",
            f"{verdict} a guess from capture age alone: {gain:+.1f} points (95% interval {low:+.1f} to "
            f"{high:+.1f}).",
        ]

    @property
    def open_ended(self) -> bool:
        """Whether even the oldest labelled fish were still maturing, so that later ages are unknown."""
        design = self.design
        oldest = np.flatnonzero(self.labelled_by_age[::-1].cumsum()[::-1] >= _FEWEST_OLD_FISH)[-1]
        if design.target != "age" or design.ages[oldest] == design.plus_age:
            return False
        return bool(self.pooled.shares[oldest] @ (design.classes >= design.ages[oldest]) > _STILL_MATURING)

    def to_json(self) -> str:
        return to_json({"kind": MODEL_KIND, **MODEL_FORMAT.stamp, **asdict(self)}, indent=None)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read model.json, or the folder that holds it."""
        path = model_path(path)
        fit = command("maturation fit", "maturation.fit")
        note_reading(path)
        try:
            stored = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_MODEL_BYTES else None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Give the folder that {fit} wrote.") from None
        except (ValueError, RecursionError):
            stored = None
        if not isinstance(stored, dict) or stored.get("kind") != MODEL_KIND:
            raise InputError(f"{path} is not a maturation model. Give the {MODEL_FILE} that {fit} wrote.")
        stored = MODEL_FORMAT.read(stored, path)
        try:
            model = cls(
                TypeAdapter(Design).validate_python(stored["design"]),
                _arrays(Pooled, stored["pooled"]),
                _arrays(Discriminant, stored["discriminant"]),
                _arrays(RingNetwork, stored["network"]),
                tuple(_arrays(Pooled, replicate) for replicate in stored["replicates"]),
                np.array(stored["labelled_by_age"], int),
                np.array(stored["typical_widths"], float),
                np.array(stored["growth_spread"], float).reshape(2),
                TypeAdapter(str | None).validate_python(stored["unit"]),
                bool(stored["synthetic"]),
                TypeAdapter(dict[str, dict[str, float | None]]).validate_python(stored["scores"]),
            )
            model._try_out()
        except (KeyError, TypeError, ValueError, IndexError):
            raise InputError(f"{path} is damaged. Fit the model again.") from None
        return model

    def _try_out(self) -> None:
        """Classify a typical fish of each age, which fails on a part of the wrong shape."""
        design = self.design
        if max(abs(size) for size in list(asdict(design).values())[1:]) > MAX_MATURATION_AGE:
            raise ValueError("ages out of range")
        groups = np.arange(len(design.ages))
        fish = Sample(np.log(self.typical_widths) * design.used, groups, np.full(len(groups), UNKNOWN))
        classifiers: tuple[Classifier, ...] = (self.pooled, self.discriminant, self.network, *self.replicates)
        finite = all(np.isfinite(classifier.classify(design, fish)[1]).all() for classifier in classifiers)
        finite &= all(np.isfinite(p.likelihoods(design, fish)).all() for p in (self.pooled, *self.replicates))
        scored = all(self.scores[name][key] is not None for name in MODELS for key in _QUOTED)
        if not finite or not scored or len(self.replicates) < 2 or self.labelled_by_age.shape != groups.shape:
            raise ValueError("parts do not fit together")


def model_path(path: str | Path) -> Path:
    return Path(path) / MODEL_FILE if Path(path).is_dir() else Path(path)


def _arrays(kind: Any, stored: dict[str, Any]) -> Any:
    return kind(**{field.name: np.array(stored[field.name], float) for field in fields(kind)})
