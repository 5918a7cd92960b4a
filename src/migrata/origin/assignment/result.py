"""What `assign` returns."""

from dataclasses import dataclass
from typing import Any

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

from migrata.core.errors import InputError, listing, option, suggestion
from migrata.io.runs import RunFolder
from migrata.origin.assignment.heat_maps import DESCRIPTION, Maps
from migrata.origin.assignment.odds import odds_between, odds_table
from migrata.origin.assignment.validate import Validation
from migrata.origin.notes import Notes
from migrata.report import Result

_PROBABILITY = {"long_name": "posterior probability that the origin is in the cell; sums to 1", "units": "1"}
_LIKELY = {"long_name": "1 where the cell is in the likely region, 0 where it is not", "units": "1"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Assignment(Result):
    """What `assign` found. `posterior` gives one animal's map, and `odds` compares two regions.

    Attributes:
        animals: Each animal's flag, likeliest cell and size of region.
        heat_maps: Means of the maps, by cohort.
        calibration: Each tracer's line from isoscape to tissue.
        regions: Each animal's probability of each named region, or None.
        validation: The test on animals of known origin, or None.
        isoscape_p: The p-value of the test that the sample comes from somewhere on the isoscape.
        misfit: Why no animal is mapped, where the sample or the known animals do not fit the isoscape.
    """

    notes: Notes
    animals: pd.DataFrame
    heat_maps: xr.Dataset
    calibration: pd.DataFrame
    validation: Validation | None
    regions: pd.DataFrame | None
    isoscape_p: float
    misfit: str | None
    maps: Maps
    stored: int

    @property
    def mapped(self) -> pd.DataFrame:
        return self.animals[self.animals["flag"] == ""]

    @property
    def region_name(self) -> str:
        if self.settings.get("probability"):
            return f"the smallest area that holds {self.settings['probability']:.0%} of the probability"
        return f"the likeliest {self.settings.get('area', 0.25):.0%} of the area"

    def posterior(self, name: str, joint: bool = True) -> xr.Dataset:
        """`probability` and `likely` for the first animal of this name, across groups or within its own."""
        rows = np.flatnonzero(self.animals["id"] == str(name))[:1]
        if not len(rows):
            raise InputError(f"No animal is named '{name}'. {suggestion(str(name), self.animals['id'])}")
        for _, probability, likely in self.maps.each(rows, joint):
            plane = ("lat", "lon")
            return self.maps.atlas.dataset().assign(
                probability=(plane, probability, _PROBABILITY), likely=(plane, likely, _LIKELY)
            )
        raise InputError(
            f"'{name}' has no such map: {self.animals['flag'].iloc[rows[0]] or 'no group explains it'}."
        )

    def odds(self, first: str, second: str) -> pd.DataFrame:
        """Each animal's `odds` of one named region against another, beside the ratio of their areas."""
        if self.regions is None:
            raise InputError(f"There are no regions. Name their file with {option('regions')}.")
        names = self.regions["region"]
        for name in (first, second):
            if not (names == name).any():
                raise InputError(f"No region is named '{name}'. {suggestion(name, names.unique())}")
        return odds_between(self.regions, *(np.flatnonzero(names == name) for name in (first, second)))

    def likeliest_regions(self) -> pd.DataFrame:
        """For each named region, the animals that it suits best, their mean probability, and its area."""
        assert self.regions is not None
        by_region = self.regions.groupby("region", sort=False)
        best = self.regions["probability"].to_numpy().reshape(-1, by_region.ngroups).argmax(axis=1)
        means = by_region[["probability", "area_share"]].mean()
        return means.assign(likeliest_for=np.bincount(best, minlength=len(means)))

    def answer(self) -> list[str]:
        checked = self.validation.answer() if self.validation else []
        if self.misfit:
            return list(
                dict.fromkeys(
                    [self.misfit, f"None of the {len(self.animals):,} animals is mapped.", *checked]
                )
            )
        if self.regions is not None:
            counts = self.likeliest_regions()["likeliest_for"].sort_values(ascending=False, kind="stable")
            named = listing(f"{name} for {count:,}" for name, count in counts[counts > 0].items())
            checked.insert(0, f"The likeliest of the named regions is {named}.")
        typical = self.mapped[DESCRIPTION].median()
        return [
            f"{len(self.mapped):,} of {len(self.animals):,} animals are mapped. A likely region is "
            f"{self.region_name}; the median one covers {typical.region_km2:,.0f} km² "
            f"({typical.region_area_share:.0%} of the range) and holds {typical.region_probability:.0%} of "
            "the probability.",
            *checked,
        ]

    def figures(self) -> dict[str, Any]:
        return {
            "animals": len(self.animals),
            "mapped": len(self.mapped),
            "maps_stored": self.stored,
            "flags": self.animals["flag"][self.animals["flag"] != ""].value_counts().to_dict(),
            "region": self.region_name,
            "median": self.mapped[DESCRIPTION[2:]].median().to_dict(),
            "cohorts": self.heat_maps["animals"].to_series().to_dict(),
            "calibration": self.calibration.to_dict("index"),
            "isoscape_test": {"p": self.isoscape_p, "fits": not self.misfit},
            "extrapolated": (self.animals["extrapolated"] > 0.5).sum(),
            "regions": None if self.regions is None else self.likeliest_regions().to_dict("index"),
            "validation": self.validation.figures() if self.validation else None,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"origins.csv": self.animals, "tissue_calibration.csv": self.calibration.reset_index()}
        if self.regions is not None:
            tables |= {"regions.csv": self.regions, "odds.csv": odds_table(self.regions)}
        return tables | (self.validation or self.notes).tables()

    def grids(self) -> dict[str, xr.Dataset]:
        return {} if self.misfit else {"heat_maps.nc": self.heat_maps}

    def write(self, run: RunFolder) -> None:
        for name, layers in self.heat_maps.data_vars.items():
            if layers.ndim > 2 and not self.misfit:
                labels = (
                    " ".join(key)
                    for key in pd.MultiIndex.from_product(layers[d].values for d in layers.dims[:-2])
                )
                bands = dict(zip(labels, layers.values.reshape(-1, *layers.shape[-2:]), strict=True))
                self.maps.atlas.raster.write_geotiff(run.path(f"heat_maps/{name}.tif"), bands, self.synthetic)
        rows = self.mapped.index.to_numpy()[: self.stored]
        self._write_maps(run, "posteriors", rows, joint=True)
        if "region_km2_in_group" in self.animals:
            grouped = self.animals["region_km2_in_group"].notna().to_numpy()
            self._write_maps(run, "posteriors_in_group", rows[grouped[rows]], joint=False)

    def _write_maps(self, run: RunFolder, name: str, rows: np.ndarray, joint: bool) -> None:
        """Stream maps to NetCDF and GeoTIFF, one animal at a time."""
        if not len(rows):
            return
        atlas = self.maps.atlas
        chosen = self.animals.iloc[rows]
        frame = atlas.dataset(animal=chosen["id"].tolist()).assign_attrs(self.heat_maps.attrs)
        labels = {key: ("animal", chosen[key].to_numpy(object)) for key in ("cohort", "group")}
        run.dataset(f"{name}.nc", frame.assign(labels))
        storage: dict[str, Any] = {"zlib": True, "complevel": 1, "chunksizes": (1, *atlas.raster.shape)}
        with (
            netCDF4.Dataset(run.path(f"{name}.nc"), "a") as file,
            atlas.raster.geotiff(
                run.path(f"{name}.tif"), chosen["id"].tolist(), self.synthetic
            ) as write_band,
        ):
            axes = ("animal", "lat", "lon")
            probabilities = file.createVariable("probability", "f4", axes, fill_value=np.nan, **storage)
            regions = file.createVariable("likely", "i1", axes, fill_value=-1, **storage)
            probabilities.setncatts(_PROBABILITY | {"grid_mapping": "crs"})
            regions.setncatts(_LIKELY | {"grid_mapping": "crs"})
            for place, probability, likely in self.maps.each(rows, joint):
                probabilities[place] = probability
                regions[place] = np.nan_to_num(likely, nan=-1).astype(np.int8)
                write_band(place, probability)
