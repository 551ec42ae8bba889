"""The compiled loop of a walk."""
