"""Gives each runtime a process of its own, and short turns in which it has the machine alone.

A peer loads its model once, and is frozen between its turns. So its threads may spin between its
own runs, as they do by default, but never while another runtime is timed.
"""

import contextlib
import ctypes
import gc
import multiprocessing
import os
import re
import signal
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks import programs
from benchmarks.programs import Tensors
from benchmarks.runtimes import Runtime, Timer, clocked

# The same as in `rt bench`.
WARM_UP_MS = 50
TURN_MS = 50
# A run that takes this long is a whole turn, since no cache holds what it reads.
LONG_RUN_MS = 500
# By default, the rounds for one model and thread count go on until both are reached.
MIN_ROUNDS = 5
MIN_SECONDS = 6


@dataclass(frozen=True)
class Sample:
    run_ms: float
    load_ms: float
    private_bytes: int


# Takes one turn.
Turn = Callable[[], Sample]


def runs_in_a_turn(run_ms: float) -> int:
    return max(3, round(TURN_MS / run_ms))


def librt_turn(file: Path, inputs: Tensors, threads: int) -> Turn:
    def bench(runs: int) -> Sample:
        report = programs.bench(file, inputs, "--threads", threads, "--runs", runs)
        return Sample(report["median_ms"], report["load_ms"], report["private_bytes"])

    runs = runs_in_a_turn(bench(1).run_ms)
    return lambda: bench(runs)


def private_bytes() -> int:
    """As `rt bench` counts them, after giving back what is no longer in use."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    [kibibytes] = re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


def median_ms(timer: Timer) -> float:
    warm_up: list[float] = []
    elapsed_ms = 0.0
    while elapsed_ms < WARM_UP_MS:
        elapsed_ms += clocked(lambda: warm_up.append(timer()))
    if elapsed_ms > LONG_RUN_MS:
        return warm_up[-1]
    return statistics.median(timer() for _ in range(runs_in_a_turn(elapsed_ms / len(warm_up))))


def serve(kind: type[Runtime], file: Path, inputs: Tensors, threads: int, pipe: Connection) -> None:
    runtime = kind()
    before = private_bytes()
    load_ms = clocked(runtime.load, file, threads)
    timer = runtime.timer(inputs)
    timer()
    grown = private_bytes() - before
    pipe.send(None)
    while pipe.recv():
        pipe.send(Sample(median_ms(timer), load_ms, grown))


@contextlib.contextmanager
def peer_turn(kind: type[Runtime], file: Path, inputs: Tensors, threads: int) -> Iterator[Turn]:
    ours, theirs = multiprocessing.Pipe()
    arguments = (kind, file, inputs, threads, theirs)
    process = multiprocessing.get_context("spawn").Process(target=serve, args=arguments)
    process.start()
    theirs.close()
    pid = process.pid
    assert pid is not None

    def await_answer() -> Sample:
        try:
            sample: Sample = ours.recv()
        except EOFError:
            raise RuntimeError(f"{kind.name} failed on {file}") from None
        os.kill(pid, signal.SIGSTOP)
        return sample

    def turn() -> Sample:
        os.kill(pid, signal.SIGCONT)
        ours.send(True)
        return await_answer()

    try:
        await_answer()
        yield turn
    finally:
        process.kill()
        process.join()


def each_round(rounds: int | None) -> Iterator[None]:
    end = time.monotonic() + (0 if rounds else MIN_SECONDS)
    done = 0
    while done < (rounds or MIN_ROUNDS) or time.monotonic() < end:
        yield
        done += 1


def take_turns(
    field: Iterable[contextlib.AbstractContextManager[Turn]], rounds: int | None
) -> list[Sample]:
    """Sums up each runtime's turns."""
    with contextlib.ExitStack() as stack:
        turns = [stack.enter_context(runtime) for runtime in field]
        samples = [[turn() for turn in turns] for _ in each_round(rounds)]
    return [
        Sample(
            min(sample.run_ms for sample in own),
            statistics.median(sample.load_ms for sample in own),
            statistics.median_low(sample.private_bytes for sample in own),
        )
        for own in zip(*samples, strict=True)
    ]
