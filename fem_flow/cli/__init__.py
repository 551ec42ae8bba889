"""The fem-flow command."""
