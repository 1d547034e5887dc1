"""Estimates librt and a peer on each core, and sets the results out as tables."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from benchmarks import cases, entrants, models
from benchmarks.accuracy import peers
from benchmarks.arm import cycles, peer
from benchmarks.arm.cores import Core
from benchmarks.arm.cycles import Estimate
from benchmarks.arm.emulator import Emulator, digest
from benchmarks.cases import Case
from benchmarks.programs import Argument, Tensors
from benchmarks.results import figure

Table = list[list[str]]


@dataclass(frozen=True)
class Comparison:
    """Of one model on one core."""

    core: Core
    peer: Estimate
    librt: Estimate
    # Of the file that was converted for this core, if that was asked for.
    targeted: Estimate | None

    @property
    def ours(self) -> list[Estimate]:
        return [self.librt, self.targeted] if self.targeted else [self.librt]


def resnet18() -> Case | None:
    """Each runtime's own quantizer calibrates it, on the same photos."""
    data = models.data_folder()
    if data is None:
        return None
    task = entrants.resnet_task("resnet18", data)
    quantized, flags = peers.model("ORT", task), task.flags(with_data=True)
    return Case("ResNet-18, calibrated", task.source, quantized, flags, task.samples[0])


STANDARD = {**cases.STANDARD, "resnet18": resnet18}


def converted(case: Case, *more: Argument) -> Path:
    if case.is_converted:
        return case.source
    flags = [*case.flags, *more]
    name = f"{case.source.stem}-{digest(case.source, str(flags))}"
    return entrants.converted(name, case.source, *flags)


def estimate_librt(emulator: Emulator, model: Path, inputs: Tensors) -> Estimate:
    emulator.check_librt(model, inputs)
    return cycles.estimate(emulator.trace_librt(model, inputs), emulator.core)


def compare(
    case: Case, emulators: Sequence[Emulator], with_targets: bool, pool: Executor
) -> list[Comparison]:
    print(f"Converting and tracing {case.title}", file=sys.stderr)
    portable = converted(case)
    inputs = case.inputs_for(portable)
    targets = dict.fromkeys(emulator.core.target for emulator in emulators if with_targets)
    tuned = {target: converted(case, "--target", target) for target in targets}

    def on_core(emulator: Emulator) -> Comparison:
        ours = estimate_librt(emulator, portable, inputs)
        targeted = None
        if file := tuned.get(emulator.core.target):
            is_same = digest(file) == digest(portable)
            targeted = ours if is_same else estimate_librt(emulator, file, inputs)
        theirs = cycles.estimate(emulator.trace_peer(case.peer_file, inputs), emulator.core)
        return Comparison(emulator.core, theirs, ours, targeted)

    return list(pool.map(on_core, emulators))


def with_brackets(figures: Sequence[str]) -> str:
    return figures[0] + "".join(f" ({other})" for other in figures[1:])


def ratio(comparison: Comparison) -> str:
    theirs = comparison.peer.cycles.total()
    return with_brackets([f"{theirs / ours.cycles.total():.2f}" for ours in comparison.ours])


def millions(comparison: Comparison) -> str:
    ours = with_brackets([figure(each.cycles.total() / 1e6) for each in comparison.ours])
    return f"{ours} / {figure(comparison.peer.cycles.total() / 1e6)}"


def tables(results: Sequence[tuple[Case, Sequence[Comparison]]]) -> Iterator[Table]:
    """The ratios, and then the cycles that they come from."""
    for cell in (ratio, millions):
        rows = [["Model", "Peer", *(each.core.title for each in results[0][1])]]
        for case, comparisons in results:
            rows.append([case.title, peer.runtime_for(case.peer_file).name])
            rows[-1] += map(cell, comparisons)
        yield rows


def profile(estimate: Estimate, count: int) -> Table:
    """The whole, and its hottest functions."""
    total = estimate.cycles.total()
    parts = [("all", estimate.instructions.total(), total)]
    parts += [(f, estimate.instructions[f], own) for f, own in estimate.cycles.most_common(count)]
    return [["M instructions", "M cycles", "Share", "Function"]] + [
        [f"{instructions / 1e6:.3f}", f"{own / 1e6:.3f}", f"{own / total:.1%}", function]
        for function, instructions, own in parts
    ]
