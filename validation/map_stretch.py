"""Stretch and exactness of the maps onto whole shapes.

Problem: det J must be 1, and the elastic map's Lipschitz constant must lie above every stretch that can be seen, and
         not far above the least that any map could have.
Method:  65,536 Sobol points on each example shape, and on the shape given.
Result:  det J = 1 to round-off, and the bounds bracket what is seen.
"""

import time

import numpy as np
from support.study import MESHES, Study

import fem_flow as ff
from fem_flow.theory.least_stretch import lipschitz_lower_bound

study = Study(__file__, __doc__, shape="horseshoe.geo")


def sampled(g: ff.Map) -> tuple[np.ndarray, float]:
    """Stretches, and the 99th percentile of |det J − 1|."""
    jacobians = g.jacobian(ff.sample(g.reference, 2**12 if study.quick else 2**16, "sobol", rng=0))
    return np.linalg.norm(jacobians, 2, axis=(1, 2)), float(np.quantile(abs(np.linalg.det(jacobians) - 1), 0.99))


rows = []
others = [MESHES / "notched_block.geo"] if study.quick else sorted(MESHES.glob("*.geo"))
for file in dict.fromkeys([study.shape, *others]):
    domain = ff.read_domain(file).parts[0]
    start = time.perf_counter()
    g = ff.elastic_map(domain)
    row = {"shape": file.stem, "cells": len(g.inner_mesh.cells), "seconds": time.perf_counter() - start}
    (elastic, error), (flow, flow_error) = sampled(g), sampled(ff.potential_map(domain))
    row |= {"least L": lipschitz_lower_bound(domain), "L": g.lipschitz, "seen": elastic.max()}
    row |= {"p99": np.quantile(elastic, 0.99), "seam": g.seam / domain.inner_frame.scale}
    row["box L"] = ff.elastic_map(domain, reference="box").lipschitz if domain.dim == 2 else None
    rows.append(row | {"flow p50": np.median(flow), "flow p99": np.quantile(flow, 0.99), "det": max(error, flow_error)})
    ff.write_map_mesh(study.file(f"{file.stem}.vtu"), g)
study.table(
    "The elastic map from the ball: build time with meshing; a lower bound for any map; its own bound L; the largest "
    "and 99th-percentile stretch seen; its seam over the shape's size. Then L from the box, the flow's stretch "
    "quantiles, and the 99th percentile of the error in det J for the worse of the two maps.",
    rows,
)
with study.figure("stretch", figsize=(7, 4)) as axes:
    for column, marker in (("least L", "^"), ("seen", "o"), ("L", "v")):
        axes.semilogy([row["shape"] for row in rows], [row[column] for row in rows], marker, label=column)
    axes.tick_params("x", rotation=30)
    axes.set_ylabel("stretch")
    axes.legend()
study.claim(all(row["det"] < 1e-8 for row in rows), "det J is within 1e-8 of 1 for both maps")
study.claim(all(max(row["seen"], row["least L"]) <= row["L"] for row in rows), "L is above all that it must bound")
study.claim(all(row["seam"] <= 0.01 for row in rows), "Seams are under 1% of the size")
study.finish()
