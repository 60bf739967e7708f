"""Turns evidence into a problem with a cause and a hint. Nothing here talks to a server.

A healthy run imports `results`, `paging`, `late_crash`, `questions` and `hints`. Those import the
modules that describe a failure only once there is one.
"""
