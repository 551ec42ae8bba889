"""The time and the width of a bracket on the spectral gap.

Each figure is one call of `certify` on a Domain that is fresh but for its compiled code. A shape's size is the
diameter of a ball round it. There is no peer: no other package bounds the gap.
"""

import time

import shapely
import trimesh
from support.study import MESHES, Study

import fem_flow as ff
from fem_flow.walks.gap.bracket import span

study = Study(__file__, __doc__, shape="spiral.geo")
SHARES = (0.5,) if study.quick else (0.5, 0.2, 0.1, 0.05)  # of the size, for the radius
SECONDS = {2: 1, 3: 10}

files = dict.fromkeys([MESHES / "ell.geo", study.shape, MESHES / "dumbbell.geo", MESHES / "bent_tube.geo"])
domains = {file.stem: ff.read_domain(file) for file in files}
domains["ring"] = ff.Domain(shapely.Point(0, 0).buffer(1) - shapely.Point(0.1, 0).buffer(0.7))
domains["torus"] = ff.Domain(trimesh.creation.torus(1, 0.35))
rows, times, widths = [], {2: [], 3: []}, {2: [], 3: []}
for name, domain in domains.items():
    ff.certify(domain, 0.9 * span(domain))  # compiles
    rows.append({"shape": name, "n": domain.dim})
    for share in SHARES:
        began = time.process_time()
        certificate = ff.certify(domain, share * span(domain))
        times[domain.dim].append(time.process_time() - began)
        widths[domain.dim].append(certificate.gap_upper_bound / certificate.gap_bound)
        rows[-1][f"r = {share} of the size"] = f"{times[domain.dim][-1]:.2f} s, {widths[domain.dim][-1]:.2f}×"
study.table("Processor seconds for a certificate, and the upper bound on the gap over the lower one.", rows)
for dim, limit in SECONDS.items():
    study.claim(
        max(times[dim]) < limit, f"In {dim}D a bracket takes under {limit} s (slowest: {max(times[dim]):.2f} s)"
    )
study.claim(max(widths[2]) <= 2, f"In the plane it is within a factor of two (widest: {max(widths[2]):.2f})")
study.finish()
