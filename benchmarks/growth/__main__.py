"""Measures converting and loading a model and one ten times its size, and prints Markdown tables.

The time of a conversion is its CPU time, so a slow disk does not count. The large models need twice
their size on the disk that TMPDIR names.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from benchmarks import programs
from benchmarks.growth.graphs import GRAPHS
from benchmarks.growth.large import LARGE, LAYER_BYTES
from benchmarks.report import cpu_name, print_markdown

# Each graph in float, and those with weights in the other ways too.
CASES = [f"{name}:none" for name in GRAPHS]
CASES += ["linear:auto", "convolutions:auto", "linear:static"]
SAMPLES = 16
LOADS = 3
# Of the largest output.
TOLERANCE = 1e-4


@dataclass
class Figures:
    seconds: float
    peak_mb: float
    load_ms: float


def measure(
    source: Path, target: Path, flags: Sequence[programs.Argument], inputs: programs.Tensors
) -> Figures:
    cost = programs.measured_convert(source, target, *flags)
    load_ms = min(programs.bench(target, inputs, "--runs", 1)["load_ms"] for _ in range(LOADS))
    return Figures(cost.cpu_seconds, cost.peak_bytes / 1e6, load_ms)


def measure_graph(case: str, nodes: int, rounds: int, folder: Path) -> Figures:
    name, mode = case.split(":")
    net = GRAPHS[name](nodes)
    onnx.save(net.model(), folder / "graph.onnx")
    flags: list[programs.Argument] = ["--quantize", mode, *net.flags()]
    samples = net.random.standard_normal((SAMPLES * net.shape[0], *net.shape[1:]), np.float32)
    if mode == "static":
        np.savez(folder / "samples.npz", x=samples)
        flags += ["--calibration", folder / "samples.npz"]
    # Without an input, a run would be at the largest shape.
    inputs = {"x": samples[: net.shape[0]]} if net.flags() else {}
    runs = [
        measure(folder / "graph.onnx", folder / "graph.rtm", flags, inputs) for _ in range(rounds)
    ]
    return Figures(min(r.seconds for r in runs), runs[0].peak_mb, min(r.load_ms for r in runs))


def measure_large(name: str, layers: int) -> Figures:
    with tempfile.TemporaryDirectory() as temporary:
        large = LARGE[name](layers, Path(temporary))
        target = Path(temporary) / "large.rtm"
        figures = measure(large.path, target, ["--quantize", "none"], large.inputs)
        actual = programs.run(target, large.inputs)[0]
    error = np.abs(actual - large.expected).max() / np.abs(large.expected).max()
    print(f"  {layers} layers differ from NumPy by {error:.1e}", file=sys.stderr)
    if not error <= TOLERANCE:
        sys.exit(f"{name}: the result is wrong")
    return figures


def row(name: str, small: Figures, large: Figures) -> list[str]:
    def pair(a: float, b: float, digits: int) -> str:
        return f"{a:.{digits}f} → {b:.{digits}f} ({b / a:.1f}x)"

    return [
        name,
        pair(small.seconds, large.seconds, 2),
        pair(small.peak_mb, large.peak_mb, 0),
        pair(small.load_ms, large.load_ms, 1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    add = parser.add_argument
    add("--graphs", nargs="*", default=CASES, metavar="KIND:MODE", help=f"of {', '.join(GRAPHS)}")
    add("--nodes", type=int, default=2000, help="of the smaller graph")
    add("--rounds", type=int, default=3, help="for a graph; the best counts")
    add("--large", nargs="*", choices=LARGE, default=list(LARGE))
    add("--layers", type=int, default=4, help="of the smaller of the large models")
    options = parser.parse_args()
    if min(options.nodes, options.rounds, options.layers) < 1:
        parser.error("--nodes, --rounds and --layers must be at least 1")

    rows = [["model", "convert, s", "its peak, MB", "load, ms"]]
    with tempfile.TemporaryDirectory() as temporary:
        for case in options.graphs:
            print(f"Measuring {case}", file=sys.stderr)
            sizes = options.nodes, 10 * options.nodes
            figures = [measure_graph(case, n, options.rounds, Path(temporary)) for n in sizes]
            rows.append(row(case, *figures))
    for name in options.large:
        print(f"Measuring {name}", file=sys.stderr)
        sizes = options.layers, 10 * options.layers
        title = f"{name}, " + " → ".join(f"{n * LAYER_BYTES / 1e9:.2f}" for n in sizes) + " GB"
        rows.append(row(title, *(measure_large(name, layers) for layers in sizes)))

    print(f"\n{cpu_name()}. Graphs have {options.nodes} → {10 * options.nodes} nodes.\n")
    print_markdown(rows)


if __name__ == "__main__":
    main()
