"""Reading with GDAL, in the child process, where all its drivers but the one that is wanted can be taken away.

GDAL goes by a file's content, and some of its formats point to further files or to servers.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fem_flow.core.errors import FileError

OPEN_OPTIONS = {"GML": {"WRITE_GFS": "NO", "DOWNLOAD_SCHEMA": "NO"}}  # it would write beside the file, and fetch
ARC_STEP = 1  # degrees, at which a disc lacks 0.005% of its area

_drivers: set[str] = set()


class Layer(NamedTuple):
    name: str
    crs: str | None
    geometries: np.ndarray
    """As WKB."""
    columns: dict[str, np.ndarray]


def read(source: str, driver: str) -> list[Layer]:
    import pyogrio

    _drivers.update(pyogrio.list_drivers())
    pyogrio.set_gdal_config_options({"GDAL_SKIP": ",".join(_drivers - {driver}), "OGR_ARC_STEPSIZE": ARC_STEP})
    pyogrio._ogr._register_drivers()  # which is when GDAL looks at that list
    if set(pyogrio.list_drivers()) != {driver}:
        raise FileError(f"The installed GDAL has no {driver} driver, or cannot be held to it. Upgrade pyogrio.")
    options, layers = OPEN_OPTIONS.get(driver, {}), []
    try:
        names = _layer_names(source, options)
    except pyogrio.errors.DataSourceError as error:
        if "not recognized" in str(error):
            raise FileError(f"It is not in the format {driver}, which its suffix says.") from error
        raise
    for name in names:
        meta, _, geometries, columns = pyogrio.raw.read(
            source, layer=name, force_2d=driver != "DXF", datetime_as_string=True, **options
        )
        if geometries is not None:
            layers.append(Layer(name, meta["crs"], geometries, dict(zip(meta["fields"], columns, strict=True))))
    return layers


def _layer_names(source: str, options: dict[str, str]) -> list[str]:
    """`list_layers` takes no options for opening, so with those the layers are asked for one by one."""
    import pyogrio

    if not options:
        return [name for name, _ in pyogrio.list_layers(source)]
    names: list[str] = []
    with suppress(pyogrio.errors.DataLayerError):
        while True:
            names.append(pyogrio.read_info(source, layer=len(names), **options)["layer_name"])
    return names
