"""Benchmarks of librt beside other runtimes, and the models that they share with the tests."""
