"""One small adapter for each model: its names, and what its files leave unsaid."""

from migrata.ocean.readers.models import (
    adcirc,
    copernicus,
    dflowfm,
    fesom,
    fvcom,
    mars,
    mitgcm,
    mom,
    nemo,
    roms,
    schism,
    selfe,
    ugrid,
    weather,
)

_ON_GRIDS = (roms, nemo, mom, mitgcm, mars, copernicus, weather)
_ON_MESHES = (fvcom, schism, selfe, adcirc, dflowfm, fesom, ugrid)
ADAPTERS = tuple(module.ADAPTER for module in (*_ON_GRIDS, *_ON_MESHES))
