"""The steps that one model goes through. Each leaves its results in the cache for the next."""

import contextlib
import functools
import hashlib
import json
import pickle
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks import models, programs, turns
from benchmarks.no_data.errors import Results
from benchmarks.programs import Tensors
from benchmarks.zoo.entry import Entry, Measure, runtime_of
from benchmarks.zoo.inputs import Reference


@dataclass
class Findings:
    """What has not been measured is None."""

    refusal: str | None = None
    float_error: float | None = None
    error: float | None = None
    int8_share: float | None = None
    run_ms: float | None = None
    reference_ms: float | None = None


@functools.cache
def converter_hash() -> str:
    return hashlib.sha256(programs.path("convert").read_bytes()).hexdigest()


class Trial:
    def __init__(self, name: str, entry: Entry) -> None:
        self.name, self.entry = name, entry
        self.home = models.CACHE / "zoo" / name
        key = hashlib.sha256(f"{converter_hash()} {entry.origin} {entry.flags}".encode())
        self.folder = self.home / key.hexdigest()[:16]
        self.record = self.folder / "findings.json"
        known = json.loads(self.record.read_text()) if self.record.exists() else {}
        self.findings = Findings(**known)

    def fetch(self, data: Path) -> None:
        """Gets the model, and records its inputs and what its own runtime makes of them."""
        run = Reference(self.entry.source())
        samples = self.entry.samples(data)
        recorded = [run.named(sample) for sample in samples], [run(*sample) for sample in samples]
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "samples.pickle").write_bytes(pickle.dumps(recorded))

    def check(self) -> None:
        """Converts it, unless this very converter has, and compares the outputs."""
        for other in self.home.glob("*"):
            if other.is_dir() and other != self.folder:
                shutil.rmtree(other)
        found = self.findings
        try:
            floats = self.converted("float.rtm", "--quantize", "none")
            found.float_error = self.error(floats, self.entry.float_measure)
            model = self.converted("default.rtm")
            found.error = self.error(model, self.entry.measure)
            found.int8_share = programs.int8_share(model)
            found.refusal = None
        except RuntimeError as failure:
            found.refusal = str(failure)
        self.save()

    def time(self, rounds: int) -> None:
        if self.findings.refusal:
            return
        model, source, sample = self.converted("default.rtm"), self.entry.source(), self.samples[0]
        ours = contextlib.nullcontext(turns.librt_turn(model, taken_by(model, [sample])[0], 1))
        theirs = turns.peer_turn(runtime_of(source), source, sample, 1)
        times = [each.run_ms for each in turns.take_turns([ours, theirs], rounds)]
        self.findings.run_ms, self.findings.reference_ms = times
        self.save()

    @functools.cached_property
    def recorded(self) -> tuple[list[Tensors], Results]:
        file = self.home / "samples.pickle"
        if not file.exists():
            raise FileNotFoundError(f"{self.name} has no inputs yet; run the step 'fetch' first")
        samples, expected = pickle.loads(file.read_bytes())
        return samples, expected

    @property
    def samples(self) -> list[Tensors]:
        return self.recorded[0]

    def converted(self, name: str, *flags: str) -> Path:
        source, own = self.entry.source(), self.entry.flags.split()
        return models.cached(
            self.folder / name, lambda path: programs.convert(source, path, *own, *flags)
        )

    def error(self, model: Path, measure: Measure) -> float:
        actual = [programs.run(model, sample) for sample in taken_by(model, self.samples)]
        return measure.error(actual, self.recorded[1])

    def save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.record.write_text(json.dumps(asdict(self.findings)))


def taken_by(model: Path, samples: list[Tensors]) -> list[Tensors]:
    """Without the inputs that --fix has made constant."""
    names = [port["name"] for port in programs.inspect(model)["inputs"]]
    return [{name: sample[name] for name in names} for sample in samples]
