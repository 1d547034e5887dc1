"""Runs librt and the peers under QEMU as if on a board, and traces one warm inference."""

import hashlib
import importlib.metadata
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import models, programs
from benchmarks.arm import peer, tools, traces
from benchmarks.arm.cores import Core, system_files
from benchmarks.arm.traces import Loop
from benchmarks.programs import Argument, Tensors

ROOT = Path(__file__).resolve().parents[2]
PLUGIN_SOURCE = ROOT / "benchmarks/arm/count_loops.c"
# `make arm-peers` fills the first two.
SYSTEM, WHEELS, TRACES = (
    models.CACHE.parent / "arm-peers" / name for name in ("system", "wheels", "traces")
)
PYTHON = SYSTEM / f"usr/bin/python3.{sys.version_info.minor}"
# The system calls that mark a run. The last two readings of the clock in `rt bench` enclose one.
CLOCK_GETTIME, GETPPID = 113, 173
ENVIRONMENT = {
    "PYTHONPATH": f"{WHEELS}:{ROOT}",
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


def digest(*parts: Path | bytes | str) -> str:
    """Of a path, it takes the file's contents."""
    hashed = hashlib.sha256()
    for part in parts:
        data = part.read_bytes() if isinstance(part, Path) else part
        hashed.update(data.encode() if isinstance(data, str) else data)
    return hashed.hexdigest()[:16]


def peer_release(model: Path) -> str:
    package = peer.runtime_for(model).package
    [wheel] = importlib.metadata.distributions(name=package, path=[str(WHEELS)])
    return f"{package} {wheel.version}"


class Emulator:
    def __init__(self, core: Core, bin_folder: Path, scratch: Path) -> None:
        """`bin_folder` holds an AArch64 build of rt, and `scratch` outlives the emulator."""
        self.core, self.bin_folder = core, bin_folder
        # QEMU looks here first for every file that the program opens.
        self.root = Path(tempfile.mkdtemp(dir=scratch))
        for name, text in system_files(core).items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        for name in ("lib", "usr"):
            (self.root / name).symlink_to(SYSTEM / name)
        self.plugin = models.cached(
            TRACES / f"{digest(PLUGIN_SOURCE)}.so",
            lambda path: tools.call("cc", "-O2", "-shared", "-fPIC", PLUGIN_SOURCE, "-o", path),
        )

    def qemu(self, *arguments: Argument) -> str:
        flags = ("-cpu", self.core.emulated, "-L", self.root)
        return tools.call("qemu-aarch64", *flags, *arguments, env=ENVIRONMENT)

    def tracing(self, marker: int, trace: Path) -> list[str]:
        return ["-plugin", f"{self.plugin},marker={marker},out={trace}"]

    def call(self, flags: list[str], program: str, *arguments: Argument) -> str:
        """After QEMU's flags, it takes what `programs.call` does."""
        return self.qemu(*flags, self.bin_folder / program, *arguments)

    def check_librt(self, model: Path, inputs: Tensors) -> None:
        """Fails unless the outputs are the desktop's, bit for bit."""
        emulated = programs.run(model, inputs, call=partial(self.call, []))
        for ours, expected in zip(emulated, programs.run(model, inputs), strict=True):
            if ours.tobytes() != expected.tobytes():
                raise RuntimeError(
                    f"on the {self.core.title}, {model} gives other outputs than on this machine; "
                    "`make cross` tests each kernel"
                )

    def trace_librt(self, model: Path, inputs: Tensors) -> list[Loop]:
        with tempfile.NamedTemporaryFile("r") as trace:
            call = partial(self.call, self.tracing(CLOCK_GETTIME, Path(trace.name)))
            programs.bench(model, inputs, "--runs", 1, "--threads", 1, call=call)
            return traces.parse(trace.read())

    def trace_peer(self, model: Path, inputs: Tensors) -> list[Loop]:
        """The trace is cached until anything that it depends on changes."""

        def trace(path: Path) -> None:
            with tempfile.NamedTemporaryFile(suffix=".npz") as saved:
                np.savez(saved.name, allow_pickle=False, **inputs)
                script = ("-m", peer.__name__, model, saved.name)
                self.qemu(*self.tracing(GETPPID, path), PYTHON, *script)

        key = digest(
            PLUGIN_SOURCE,
            Path(peer.__file__),
            ROOT / "benchmarks/runtimes.py",
            peer_release(model),
            self.core.emulated + str(system_files(self.core)),
            model,
            *(f"{name}{x.shape}".encode() + x.tobytes() for name, x in inputs.items()),
        )
        return traces.parse(models.cached(TRACES / f"{key}.txt", trace).read_text())
