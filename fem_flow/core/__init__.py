"""Errors, limits, threads, progress and atomic writes."""
