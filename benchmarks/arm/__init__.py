"""Estimates for the ARM kernels, which need no ARM machine."""
