#!/usr/bin/env python3
"""Runs a WASI program under wasmtime (`pip install wasmtime`), as if it were a native one.

    run.py build/wasm/bin/rt.wasm run model.rtm --input x.npy --output-dir out

The program sees this user's files from the working directory, but wasmtime follows no symbolic link
to an absolute path. The machine code stays in wasmtime's cache, so only the first start compiles.
"""

import signal
import sys
from pathlib import Path

import wasmtime


def run(program: str, arguments: list[str]) -> int:
    """The program's exit status."""
    config = wasmtime.Config()
    config.cache = True
    engine = wasmtime.Engine(config)

    system = wasmtime.WasiConfig()
    system.argv = [program, *arguments]
    system.env = [("RT_WORKING_DIRECTORY", str(Path.cwd()))]
    system.preopen_dir("/", "/")
    system.inherit_stdin()
    system.inherit_stdout()
    system.inherit_stderr()
    store = wasmtime.Store(engine)
    store.set_wasi(system)

    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    instance = linker.instantiate(store, wasmtime.Module.from_file(engine, program))
    start = instance.exports(store)["_start"]
    assert isinstance(start, wasmtime.Func)
    try:
        start(store)
    except wasmtime.ExitTrap as ending:
        return ending.code
    return 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    # Python would see Ctrl-C only once the program had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        sys.exit(run(sys.argv[1], sys.argv[2:]))
    except (OSError, wasmtime.Trap, wasmtime.WasmtimeError) as failure:
        sys.exit(f"{sys.argv[1]}: {failure}")
