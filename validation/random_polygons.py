"""Both maps on random polygons.

Problem: no valid polygon may be refused, and every map must be sound, at any scale and offset.
Method:  seeded polygons of eight kinds, among them thin, spiky, holed and needled ones, on meshes of about 300 cells.
         soundness.py checks det J, the round trip, the image, the shares of area and the Lipschitz bound, to the
         precision of the polygon's own floats. The variable POLYGONS sets how many, 100 by default.
Result:  none is refused, and all maps are sound.
"""

import os
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from support.random_shapes import KINDS, random_polygon
from support.soundness import faults
from support.study import Study

import fem_flow as ff


def trial(seed: int) -> dict:
    polygon, result = random_polygon(seed), {"L": np.nan}
    for name, build in (("potential", ff.potential_map), ("elastic", ff.elastic_map)):
        try:
            g = build(ff.Domain(polygon), 300)
            result[name], result["L"] = faults(g, polygon), g.lipschitz
        except ff.FemFlowError as error:
            result[name] = [f"refused: {error}"]
        if result[name]:
            print(f"seed {seed}, {name} map: {'; '.join(result[name])}", flush=True)
    return result


if __name__ == "__main__":
    study, count = Study(__file__, __doc__), int(os.environ.get("POLYGONS", "100"))
    by_kind = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for seed, result in enumerate(pool.map(trial, range(count))):
            by_kind[KINDS[seed % len(KINDS)].__name__].append(result)
    rows = []
    for kind, results in by_kind.items():
        sound = {f"sound {name} maps": sum(not result[name] for result in results) for name in ("potential", "elastic")}
        constants = [result["L"] or np.nan for result in results]
        row = {"kind": kind, "polygons": len(results), **sound}
        rows.append(row | {"median L": np.nanmedian(constants), "largest L": np.nanmax(constants)})
    study.table(f"With `POLYGONS={count}`, on about 300 cells. L is the elastic map's Lipschitz constant.", rows)
    for name in ("potential", "elastic"):
        total = sum(row[f"sound {name} maps"] for row in rows)
        study.claim(total == count, f"Every {name} map is sound ({total:,} of {count:,})")
    study.finish()
