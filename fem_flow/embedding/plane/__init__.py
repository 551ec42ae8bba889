"""Embeddings in the disk and the rectangle."""
