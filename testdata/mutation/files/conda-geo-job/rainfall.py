"""Writes a grid of rainfall, and averages it within 60 km of a station."""

import netCDF4
import numpy as np
import shapely
from pyproj import Transformer

with netCDF4.Dataset("/tmp/rain.nc", "w") as grid:
    for name, start in (("lat", 50), ("lon", 8)):
        grid.createDimension(name, 20)
        grid.createVariable(name, "f8", (name,))[:] = np.linspace(start, start + 2, 20)
    grid.createVariable("rain", "f4", ("lat", "lon"), zlib=True)[:] = np.arange(400).reshape(20, 20) % 17

to_metres = Transformer.from_crs("EPSG:4326", "EPSG:32632", always_xy=True)
catchment = shapely.Point(to_metres.transform(9, 51)).buffer(60_000)
with netCDF4.Dataset("/tmp/rain.nc") as grid:
    x, y = to_metres.transform(*np.meshgrid(grid["lon"][:], grid["lat"][:]))
    print(f"{grid['rain'][:][shapely.contains_xy(catchment, x, y)].mean():.2f} mm")
