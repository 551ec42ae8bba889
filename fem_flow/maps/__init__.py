"""The map interface, its constructions and its file format."""
