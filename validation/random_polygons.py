"""Both maps on random polygons.

Problem: no valid polygon may be refused, and every map must be sound, at any scale and offset.
Method:  seeded polygons of eight kinds, among them thin, spiky, holed and needled ones, on meshes of about 300 cells.
         soundness.py checks det J, the round trip, the image, the shares of area and the Lipschitz bound, to the
         precision of the polygon's own floats. The variable POLYGONS sets how many, 100 by default.
Result:  none is refused, all maps are sound, and few need the tree layout.
"""

import os
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from support.random_shapes import KINDS, random_polygon
from support.soundness import STARTS, faults, start_of
from support.study import Study

import fem_flow as ff


def trial(seed: int) -> dict:
    polygon, result = random_polygon(seed), {"L": np.nan}
    for name, build in (("potential", ff.potential_map), ("elastic", ff.elastic_map)):
        try:
            g = build(ff.Domain(polygon), 300)
            result[name], result["L"] = faults(g, polygon), g.lipschitz
            result[f"{name} start"], result[f"{name} cap"] = start_of(g), "its cap" in g.route
        except ff.FemFlowError as error:
            result[name] = [f"refused: {error}"]
        if result[name]:
            print(f"seed {seed}, {name} map: {'; '.join(result[name])}", flush=True)
    return result


if __name__ == "__main__":
    study = Study(__file__, __doc__)
    count = int(os.environ.get("POLYGONS", 16 if study.quick else 100))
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
    everything, routes = [result for results in by_kind.values() for result in results], []
    for name in ("potential", "elastic"):
        starts = Counter(result.get(f"{name} start") for result in everything)
        capped = sum(result.get(f"{name} cap", False) for result in everything)
        routes.append({"map": name, **{start: starts[start] for start in reversed(STARTS)}, "at a cap": capped})
    study.table("How many maps took each start, and in how many an iteration stopped at its cap.", routes)
    trees = routes[-1]["tree layout"]
    study.claim(trees <= count / 20, f"At most one elastic map in twenty needs the tree layout ({trees} of {count:,})")
    for name in ("potential", "elastic"):
        total = sum(row[f"sound {name} maps"] for row in rows)
        study.claim(total == count, f"Every {name} map is sound ({total:,} of {count:,})")
    study.finish()
