"""Copernicus Marine: its toolbox stamps a mean at the start of its period, whatever the producer did."""

from migrata.ocean.readers.files import File
from migrata.ocean.readers.models.adapter import STAMPS, WITH_STOKES_DRIFT, Adapter, restate

_TOOLBOX = {"copernicusmarine_version", "copernicus_marine_client_version"}


def _amend(file: File) -> None:
    # The merged surface currents are the sum of the model's, the tide's and the waves'.
    restate(file, "utotal", **{WITH_STOKES_DRIFT: True})
    if {"uo", "utide"} <= file.variables.keys():
        total = 'ocean.variables = { east = "utotal", north = "vtotal" }'
        file.notes.append(f"'uo' and 'vo' lack the tide, which is in 'utide'; for their sum, set {total}")
    if _TOOLBOX & set(file.attrs):
        for variable in file.variables.values():
            # Altimetry's daily maps are no means: each is for its own midnight.
            if "geostrophic" not in variable.text("standard_name"):
                variable.attrs[STAMPS] = "start"


ADAPTER = Adapter(
    names={
        "stokes_east": "VSDX",
        "stokes_north": "VSDY",
        "wave_period": "VTPK VTM10",
        "mean_wave_period": "VTM10 VTM02",
        "wave_height": "VHM0",
    },
    amend=_amend,
)
