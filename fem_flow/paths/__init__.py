"""The family of meshes Ω_t, and the elastic embedding that finds one."""
