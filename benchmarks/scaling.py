"""Checks that librt's time grows no faster than the work, and prints a Markdown table.

Small networks of three kinds, with random weights, are converted in each way and in several sizes.
A figure is a size's time over what it would take if each type of operator kept the rate that it has
at the plain size. The two take turns on one thread, and the figure is the median of the rounds.
"""

import argparse
import math
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import models, programs
from benchmarks.network import Network
from benchmarks.report import cpu_name, print_markdown

# Weights come in panels of 16 channels, so a few percent of an odd count's work is padding.
TOLERANCE = 1.25
RUNS = 3


@dataclass(frozen=True)
class Size:
    batch: int = 1
    # Multiplies an image's area, or a text's length.
    area: int = 1
    # Is added to every count of channels.
    extra: int = 0

    def image(self, side: int) -> tuple[int, ...]:
        scaled = round(side * self.area**0.5)
        return (self.batch, 3, scaled, scaled)


PLAIN = "plain"
SIZES = {
    PLAIN: Size(),
    "batch of 10": Size(batch=10),
    "10 x area": Size(area=10),
    "channels - 1": Size(extra=-1),
    "channels + 1": Size(extra=1),
}


def residual(size: Size) -> Network:
    """Like the start of a ResNet."""
    net = Network(size.image(128))
    inputs = 64 + size.extra
    x = net.node("Relu", net.convolution("x", 3, inputs, 7, 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, stride in ((64, 1), (128, 2)):
        outputs = width + size.extra
        y = net.node("Relu", net.convolution(x, inputs, outputs, 3, stride))
        y = net.convolution(y, outputs, outputs, 3)
        shortcut = x if stride == 1 else net.convolution(x, inputs, outputs, 1, stride)
        x, inputs = net.node("Relu", net.node("Add", y, shortcut)), outputs
    net.node("GlobalAveragePool", x)
    return net


def separable(size: Size) -> Network:
    """Like the start of MobileNet v2."""
    net = Network(size.image(128))
    inputs = 32 + size.extra
    x = net.node("Relu", net.convolution("x", 3, inputs, 3, 2))
    for width, stride in ((32, 2), (32, 1), (64, 2), (64, 1)):
        wide, outputs = 4 * width + size.extra, width + size.extra
        y = net.node("Relu", net.convolution(x, inputs, wide, 1))
        y = net.node("Relu", net.convolution(y, wide, wide, 3, stride, groups=wide))
        y = net.convolution(y, wide, outputs, 1)
        x, inputs = net.node("Add", x, y) if stride == 1 else y, outputs
    net.node("GlobalAveragePool", x)
    return net


def encoder(size: Size) -> Network:
    """A layer of a BERT. Its extra channels go to each head."""
    heads, head, tokens = 5, 64 + size.extra, 64 * size.area
    width, wide = heads * head, 1280 + size.extra
    net = Network((size.batch, tokens, width))

    def split(*order: int) -> str:
        shape = net.constant([size.batch, tokens, heads, head], np.int64)
        rows = net.node("Reshape", net.dense("x", width, width), shape)
        return net.node("Transpose", rows, perm=order)

    def add_and_normalize(a: str, b: str) -> str:
        terms = net.constant(np.ones(width)), net.weights(100, width)
        return net.node("LayerNormalization", net.node("Add", a, b), *terms)

    scores = net.node("MatMul", split(0, 2, 1, 3), split(0, 2, 3, 1))
    shares = net.node("Softmax", net.node("Mul", scores, net.constant(head**-0.5)))
    mixed = net.node("Transpose", net.node("MatMul", shares, split(0, 2, 1, 3)), perm=(0, 2, 1, 3))
    joined = net.node("Reshape", mixed, net.constant(net.shape, np.int64))
    x = add_and_normalize("x", net.dense(joined, width, width))
    add_and_normalize(x, net.dense(net.node("Gelu", net.dense(x, width, wide)), wide, width))
    return net


NETWORKS: dict[str, Callable[[Size], Network]] = {
    "residual": residual,
    "separable": separable,
    "encoder": encoder,
}
# "imported" arrives quantized, so its weights have no headroom.
MODES = ("none", "dynamic", "static", "imported")


def convert(net: Network, mode: str, target: Path) -> Path:
    source, samples = target.with_suffix(".onnx"), target.with_suffix(".npz")
    net.save(source)
    x = net.random.standard_normal(net.shape, np.float32)
    if mode == "imported":
        quantized = target.with_suffix(".int8.onnx")
        models.onnxruntime_quantize(source, quantized, [{"x": x}])
        return programs.convert(quantized, target)
    np.savez(samples, x=x)
    calibration = ("--calibration", samples) if mode == "static" else ()
    return programs.convert(source, target, "--quantize", mode, *calibration)


@dataclass
class Cost:
    ms: float = 0
    # Multiply-adds, or for an operator that has none, the elements that it writes.
    work: int = 0


def costs_by_type(file: Path) -> dict[str, Cost]:
    costs: dict[str, Cost] = defaultdict(Cost)
    for operator in programs.bench(file, {}, "--runs", RUNS, "--profile")["operators"]:
        cost = costs[operator["type"]]
        cost.ms += operator["ms"]
        cost.work += operator["multiply_adds"] or math.prod(operator["output_shape"])
    return costs


def growth(costs: dict[str, Cost], plain: dict[str, Cost]) -> tuple[float, str]:
    """The figure, and the type of operator that adds the most to it."""
    expected = dict.fromkeys(costs, 0.0)
    for kind in costs.keys() & plain.keys():
        expected[kind] = plain[kind].ms * costs[kind].work / plain[kind].work
    factor = sum(cost.ms for cost in costs.values()) / sum(expected.values())
    return factor, max(costs, key=lambda kind: costs[kind].ms - expected[kind])


def cell(file: Path, plain: Path, rounds: int) -> str:
    pairs = [growth(costs_by_type(file), costs_by_type(plain)) for _ in range(rounds)]
    factor, worst = sorted(pairs)[rounds // 2]
    return f"{factor:.2f}" if factor <= TOLERANCE else f"{factor:.2f} (!) {worst}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    add = parser.add_argument
    add("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    add("--modes", nargs="+", choices=MODES, default=MODES, help="of quantizing")
    add("--rounds", type=int, default=7)
    add("--keep", type=Path, metavar="DIR", help="keep the .rtm files here, and reuse those found")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    rows = [["network", "quantized", *list(SIZES)[1:]]]
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.networks:
            print(f"Timing {name}", file=sys.stderr)
            for mode in options.modes:
                files = {s: folder / f"{name}-{mode}-{s.replace(' ', '')}.rtm" for s in SIZES}
                for size, file in files.items():
                    if not file.exists():
                        convert(NETWORKS[name](SIZES[size]), mode, file)
                plain = files.pop(PLAIN)
                rows.append([name, mode, *(cell(f, plain, options.rounds) for f in files.values())])

    print(f"\n{cpu_name()}. Time for a unit of work, over that at the plain size.")
    print(f"(!) marks more than {TOLERANCE}, with the operator that adds the most.\n")
    print_markdown(rows)


if __name__ == "__main__":
    main()
