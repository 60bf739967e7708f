"""Benchmarks. Run each from the checkout's root: `python -m benchmarks.NAME`."""
