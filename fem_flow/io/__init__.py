"""Readers, ParaView output and pictures."""
