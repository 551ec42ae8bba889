"""Longitude and latitude."""
