"""The map converges in space and in time.

Problem: two flows known in closed form. In space, that of h = eˣ cos(y)/4 on a disk. In time, a square in a strain
         whose axes turn; there h is quadratic, so orders 2 and 3 have no error in space.
Method:  give `from_boundary` the motion of the boundary alone, and compare the images of 2,000 inner points.
Result:  order k converges at rate k or better in space. In time, orders 1 and 2 have rate 2, and order 3 rate 4.
"""

import numpy as np
from support.closed_forms import TurningEllipsoid, circle, exponential_flow, in_ball
from support.study import Study, rate, rms

import fem_flow as ff

study = Study(__file__, __doc__)
x, orders = in_ball(2), (1, 2, 3)

# A polygon is within O(1/n²) of the disk, which would hide a third order. So n grows faster than the mesh is refined.
in_space, sizes = [], []
for cells, corners in ((60, 64), (240, 192), (960, 576), (3_840, 1_728))[: 3 if study.quick else None]:
    path = ff.DomainPath.from_boundary(lambda t, n=corners: exponential_flow(circle(n), t), int(3 * cells**0.5), cells)
    errors = {f"order {k}": rms(ff.potential_map(path, order=k)(x) - exponential_flow(x, 1)) for k in orders}
    sizes.append(cells**-0.5)
    in_space.append({"cells asked": cells, "boundary vertices": corners, "steps": len(path.times) - 1} | errors)
space_rates = {name: rate(sizes, [row[name] for row in in_space]) for name in errors}
study.table(
    "RMS error of the map for h = eˣ cos(y)/4 on the unit disk. Rates are fitted against the size of the inner cells.",
    [*in_space, {"cells asked": "rate"} | space_rates],
)

strain, square = TurningEllipsoid(2).flow, np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
paths = {
    steps: ff.DomainPath.from_boundary(lambda t: square @ strain(t).T, steps, 200) for steps in (32, 64, 128, 1024)
}
limit = ff.potential_map(paths.pop(1024), order=1)(x)
in_time = []
for steps, path in paths.items():
    errors = {
        f"order {k}": rms(ff.potential_map(path, order=k)(x) - (x @ strain(1).T if k > 1 else limit)) for k in orders
    }
    in_time.append({"steps": steps} | errors)
time_rates = {name: -rate(list(paths), [row[name] for row in in_time]) for name in errors}
study.table(
    "RMS error for a square in a turning strain, on 200 cells. Orders 2 and 3 are against the closed form. Order 1 has "
    "an error in space too, so it is against 1,024 steps on the same mesh.",
    [*in_time, {"steps": "rate"} | time_rates],
)

with study.figure("errors", columns=2) as (left, right):
    for name in errors:
        left.loglog(sizes, [row[name] for row in in_space], "o-", label=name, base=2)
        right.loglog(list(paths), [row[name] for row in in_time], "o-", base=2)
    left.set(xlabel="mesh size", ylabel="RMS error")
    right.set(xlabel="steps")
    left.legend()

study.claim(
    all(space_rates[f"order {k}"] >= k - 0.2 for k in orders), "In space, order k has a rate of at least k − 0.2"
)
study.claim(min(time_rates["order 1"], time_rates["order 2"]) >= 1.8, "In time, orders 1 and 2 have at least 1.8")
study.claim(time_rates["order 3"] >= 3.8, "In time, order 3 has at least 3.8")
study.finish()
