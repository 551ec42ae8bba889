"""The choice of a path along which the potential flow stretches little."""
