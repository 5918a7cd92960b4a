"""Evolved networks, and the file that holds them. docs/formats.md describes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xarray as xr

from migrata.core import geometry
from migrata.core.errors import InputError
from migrata.core.inputs import note_reading
from migrata.core.versions import Format
from migrata.migration.behaviour.network import Network
from migrata.migration.engine import HEADING_OUTPUTS

FORMAT = "migrata networks"
NETWORKS = Format(version=3)
_DIMENSIONS = {
    "hidden_bias": ("network", "unit"),
    "input_weight": ("network", "unit", "sense"),
    "output_weight": ("network", "unit", "output"),
    "output_bias": ("network", "output"),
}


@dataclass(frozen=True)
class Networks:
    """One or more populations, each of one or more genomes, and the place (lon, lat) where each started."""

    network: Network
    populations: list[np.ndarray]
    places: np.ndarray
    synthetic: bool = False

    def nearest(self, places: np.ndarray) -> np.ndarray:
        """For each place, the population that started nearest to it."""
        return (geometry.unit_vectors(*places.T) @ geometry.unit_vectors(*self.places.T).T).argmax(axis=1)

    def to_dataset(self) -> xr.Dataset:
        network = self.network
        sizes = [len(genomes) for genomes in self.populations]
        parts = network.parts(np.concatenate(self.populations).astype(np.float32))
        return xr.Dataset(
            {
                **{name: (_DIMENSIONS[name], weights) for name, weights in parts.items()},
                "sense_low": ("sense", network.ranges[:, 0]),
                "sense_high": ("sense", network.ranges[:, 1]),
                "population_size": ("population", np.array(sizes, np.int32), {"sample_dimension": "network"}),
                "lon": ("population", self.places[:, 0], {"units": "degrees_east"}),
                "lat": ("population", self.places[:, 1], {"units": "degrees_north"}),
            },
            {"sense": np.array(network.senses, object)},
            {
                "format": FORMAT,
                **NETWORKS.stamp,
                "heading": network.heading,
                "input_span": list(network.input_span),
                **({"depths": list(network.depths)} if network.depths else {}),
                **({"reflex_scales": list(network.reflex_scales)} if network.reflex_scales else {}),
                **({"synthetic": "true"} if self.synthetic else {}),
            },
        )

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read a `networks.nc`, given by itself or by the run folder that holds it."""
        path = Path(path) / "networks.nc" if Path(path).is_dir() else Path(path)
        note_reading(path)
        try:
            stored = xr.load_dataset(path, engine="netcdf4", decode_times=False)
        except OSError as error:
            raise InputError(f"{path} cannot be read as evolved networks: {error.strerror}.") from None
        if stored.attrs.get("format") != FORMAT:
            raise InputError(f"{path} does not hold networks. Use the networks.nc that an evolution wrote.")
        stored = NETWORKS.read(stored, path)
        try:
            return cls._from_dataset(stored)
        except (KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error}). Evolve the networks again.") from None

    @classmethod
    def _from_dataset(cls, stored: xr.Dataset) -> Self:
        heading = stored.attrs["heading"]
        depths = _pair(stored.attrs["depths"]) if "depths" in stored.attrs else None
        network = Network(
            senses=tuple(str(sense) for sense in stored["sense"].values),
            ranges=np.column_stack([stored["sense_low"], stored["sense_high"]]),
            input_span=_pair(stored.attrs["input_span"]),
            hidden=stored.sizes["unit"],
            heading=heading,
            chooses_speed=stored.sizes["output"] > HEADING_OUTPUTS[heading] + (depths is not None),
            depths=depths,
            reflex_scales=_pair(stored.attrs["reflex_scales"]) if heading == "reflex" else None,
        )
        genomes = np.empty((stored.sizes["network"], network.gene_count), np.float32)
        for name, part in network.parts(genomes).items():
            part[...] = stored[name].transpose(*_DIMENSIONS[name]).values
        sizes = stored["population_size"].values
        if not np.isfinite(genomes).all() or sizes.sum() != len(genomes) or sizes.min() < 1:
            raise ValueError("weights are missing")
        places = np.column_stack([stored["lon"], stored["lat"]])
        return cls(network, np.split(genomes, np.cumsum(sizes)[:-1]), places, "synthetic" in stored.attrs)

    def __repr__(self) -> str:
        network = self.network
        choices = [f"{network.heading} heading"]
        if network.chooses_speed:
            choices.append("speed")
        if network.chooses_depth:
            choices.append("depth")
        return (
            f"{sum(map(len, self.populations)):,} networks in {len(self.populations)} populations: "
            f"{', '.join(network.senses)} -> {network.hidden} units -> {' and '.join(choices)}"
        )


def _pair(numbers: np.ndarray) -> tuple[float, float]:
    first, second = numbers
    return float(first), float(second)
