"""python -m benchmarks.arm.peer MODEL INPUTS.npz runs a peer on one thread, under QEMU.

A call of getppid, which no runtime makes, marks each end of the last run for the plugin.
"""

import os
import sys
from pathlib import Path

import numpy as np

from benchmarks.runtimes import LiteRt, OnnxRuntime


def runtime_for(model: Path) -> type[LiteRt | OnnxRuntime]:
    return LiteRt if model.suffix in LiteRt.suffixes else OnnxRuntime


def main() -> None:
    model, saved = map(Path, sys.argv[1:])
    runtime, inputs = runtime_for(model)(), dict(np.load(saved))
    runtime.load(model, threads=1)
    run = runtime.bind(inputs)
    # ONNX Runtime plans its memory in the first run, and allocates that plan in the second.
    run()
    run()
    os.getppid()
    run()
    os.getppid()


if __name__ == "__main__":
    main()
