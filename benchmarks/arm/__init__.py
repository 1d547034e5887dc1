"""Estimates of cycles on ARM cores, which need no ARM machine."""
