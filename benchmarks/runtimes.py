"""How each runtime is timed. A new peer is a function here and an entry in PEERS.

Each function loads the model, warms up, times its runs and then lets go of its threads. So a
runtime may spin between its own runs, as it does by default, but never while another is timed.
"""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnxruntime

from benchmarks import programs
from benchmarks.programs import Tensors

# The same as in `rt bench`.
WARM_UP_MS = 50


@dataclass(frozen=True)
class Timing:
    run_ms: float
    load_ms: float
    # The version or the kernel set, for the table's heading.
    detail: str


def ms_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


def median_ms(run: Callable[[], object], runs: int) -> float:
    start = time.perf_counter()
    while ms_since(start) < WARM_UP_MS:
        run()
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        samples.append(ms_since(start))
    return statistics.median(samples)


def time_librt(model: Path, inputs: Tensors, threads: int, runs: int) -> Timing:
    report = programs.bench(model, inputs, "--threads", threads, "--runs", runs)
    return Timing(report["median_ms"], report["load_ms"], report["isa"])


def time_onnxruntime(model: Path, inputs: Tensors, threads: int, runs: int) -> Timing:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    load_ms = ms_since(start)
    run_ms = median_ms(lambda: session.run(None, inputs), runs)
    return Timing(run_ms, load_ms, onnxruntime.__version__)


Timer = Callable[[Path, Tensors, int, int], Timing]

PEERS: dict[str, Timer] = {"ONNX Runtime": time_onnxruntime}
