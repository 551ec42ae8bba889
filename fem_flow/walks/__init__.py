"""Ball walk, hit-and-run, diagnostics and certificates."""
