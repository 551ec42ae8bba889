"""Embeddings in the ball."""
