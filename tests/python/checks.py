"""Comparisons that hold for any model."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from benchmarks import programs

int8_share = programs.int8_share


def reference_outputs(source, samples):
    """ONNX Runtime's first output for each sample."""
    session = onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"])
    return [session.run(None, inputs)[0] for inputs in samples]


def librt_outputs(model, samples):
    """librt's first output for each sample."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(lambda inputs: programs.run(model, inputs)[0], samples))


def assert_matches_reference(model, source, samples):
    """To 1e-4 of the output's range."""
    pairs = zip(librt_outputs(model, samples), reference_outputs(source, samples), strict=True)
    for actual, expected in pairs:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert np.abs(actual - expected).max() <= 1e-4 * np.ptp(expected)


def assert_same_bits_everywhere(model, inputs):
    def output_bytes(*flags):
        return b"".join(output.tobytes() for output in programs.run(model, inputs, *flags))

    expected = output_bytes()
    assert expected
    for flags in (["--threads", 2], ["--threads", 3], ["--isa", "scalar", "--threads", 2]):
        same = output_bytes(*flags) == expected
        assert same, f"the outputs change with {flags}"


def assert_tight_arena(model):
    report = programs.inspect(model)
    bound = report["arena_lower_bound_bytes"]
    assert 0 < bound <= report["arena_bytes"] <= 1.1 * bound
