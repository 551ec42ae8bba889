"""Points on the boundary of a domain, with their outward normals."""
