"""Frames in files: recordings and traces."""
