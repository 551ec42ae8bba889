"""Maps that are the flow of a velocity field."""
