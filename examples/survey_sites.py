"""A survey of a region, from a GeoDataFrame to a GeoPackage.

An invented reserve has two habitats and a lake. Halton points give each habitat evenly spread sites, each drawn with a
known chance. Any first rows are a design of their own, so the last few serve as spares. This script needs geopandas.
"""

from pathlib import Path

import geopandas
import matplotlib.pyplot as plt
import numpy as np
import pandas
import shapely

import fem_flow as ff

out = Path("out/survey_sites")
out.mkdir(parents=True, exist_ok=True)

# This stands for geopandas.read_file("habitats.gpkg"). The coordinates are longitude and latitude.
heath = shapely.Polygon([(8.00, 60.00), (8.16, 59.99), (8.13, 60.04), (8.18, 60.09), (8.07, 60.11), (7.97, 60.06)])
forest = shapely.Polygon([(8.16, 59.99), (8.36, 60.00), (8.38, 60.05), (8.25, 60.04), (8.18, 60.09), (8.13, 60.04)])
lake = shapely.Polygon([(8.04, 60.04), (8.08, 60.03), (8.10, 60.06), (8.06, 60.075)])
habitats = geopandas.GeoDataFrame({"habitat": ["heath", "forest"]}, geometry=[heath - lake, forest], crs="EPSG:4326")

planned, spares, random, tables = 30, 5, np.random.default_rng(0), []
for name, habitat in habitats.groupby("habitat"):
    region = ff.Domain(habitat)  # it takes the coordinate system too, so that areas are in square metres on the ground
    points = ff.sample(region, planned + spares, "halton", rng=random)
    order = 1 + np.arange(len(points))
    columns = {"habitat": name, "order": order, "spare": order > planned, "weight": region.volume / planned}
    tables.append(geopandas.GeoDataFrame(columns, geometry=shapely.points(points), crs=region.crs))
    print(f"{name}: {region.volume / 1e6:.1f} km², so each site stands for {region.volume / planned / 1e4:.0f} ha")
sites = pandas.concat(tables, ignore_index=True)
sites.to_file(out / "sites.gpkg")

figure, axes = plt.subplots(figsize=(7, 4.4), layout="constrained")
habitats.plot(ax=axes, color=["#e6d8b5", "#b9d6b0"], edgecolor="grey")
sites[~sites.spare].plot(ax=axes, color="black", markersize=16, label="sites")
sites[sites.spare].plot(ax=axes, color="white", edgecolor="black", markersize=16, label="spares")
axes.set(xlabel="longitude", ylabel="latitude")
axes.legend()
figure.savefig(out / "picture.png", dpi=130)
