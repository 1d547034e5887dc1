"""Runs a task's first samples through librt, or through another runtime."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import models, programs
from benchmarks.accuracy.scores import Outputs
from benchmarks.accuracy.tasks import Task
from benchmarks.programs import Argument, Tensors
from benchmarks.runtimes import OnnxRuntime

# Float's outputs are cached for this many samples at a time, so a short run pays only for its own.
CHUNK = 32
# The most samples for one `rt` process, which holds them all in memory.
MAX_STREAM = 128

# One run of a source model: from all of its inputs to all of its outputs, by name and in order.
Runner = Callable[[Tensors], Tensors]


def stacked(results: Iterable[Sequence[NDArray[Any]]]) -> Outputs:
    return [np.stack(output) for output in zip(*results, strict=True)]


def librt_outputs(task: Task, model: Path, count: int) -> Outputs:
    samples = task.samples[:count]
    if task.state:
        return stacked(programs.run(model, clip, "--stream") for clip in samples)
    return streamed(model, samples)


def streamed(model: Path, samples: Sequence[Tensors], *flags: Argument) -> Outputs:
    """librt's outputs for samples that do not depend on one another."""
    alike = defaultdict(list)
    for index, sample in enumerate(samples):
        alike[tuple(tensor.shape for tensor in sample.values())].append(index)
    results: dict[int, Sequence[NDArray[Any]]] = {}
    for indices in alike.values():
        for start in range(0, len(indices), MAX_STREAM):
            part = indices[start : start + MAX_STREAM]
            stream = {name: np.stack([samples[i][name] for i in part]) for name in samples[0]}
            outputs = programs.run(model, stream, "--stream", *flags)
            results.update(zip(part, zip(*outputs, strict=True), strict=True))
    return stacked(results[index] for index in range(len(samples)))


def follow(task: Task, run: Runner, clip: Tensors) -> Iterator[tuple[Tensors, Outputs]]:
    """For each frame, all inputs of the source model, and those outputs that are not state."""
    carried = {name: np.zeros(shape, np.float32) for name, (_, shape) in task.state.items()}
    fixed = {name: np.array(value) for name, value in task.fixed.items()}
    for frame in zip(*clip.values(), strict=True):
        inputs = dict(zip(clip, frame, strict=True)) | fixed | carried
        outputs = dict(run(inputs))
        carried = {name: outputs.pop(output) for name, (output, _) in task.state.items()}
        yield inputs, list(outputs.values())


def runner_outputs(task: Task, run: Runner, samples: Sequence[Tensors]) -> Outputs:
    if task.state:
        return stacked(stacked(out for _, out in follow(task, run, clip)) for clip in samples)
    return stacked(list(run(sample).values()) for sample in samples)


def cached(folder: str, name: str, run: Callable[[], Outputs]) -> Outputs:
    file = f"{folder}/{name}.npz".replace(" ", "_")
    with np.load(models.cached(file, lambda path: np.savez(path, *run()))) as arrays:
        return list(arrays.values())


def float_outputs(task: Task, count: int) -> Outputs:
    """From ONNX Runtime, so that a fault in librt's float path cannot hide."""
    runner = functools.cache(lambda: OnnxRuntime.runner(task.source))

    def chunk(start: int) -> Outputs:
        samples = task.samples[start : start + CHUNK]
        return cached(
            task.folder, f"float_{start}", lambda: runner_outputs(task, runner(), samples)
        )

    chunks = map(chunk, range(0, min(count, len(task.samples)), CHUNK))
    return [np.concatenate(output)[:count] for output in zip(*chunks, strict=True)]
