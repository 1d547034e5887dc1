"""A model as each runtime gets it: its file, how it is timed, and how it is scored.

Files and scores are made when first asked for, and cached. Without RT_TEST_DATA the ResNets and
MiniLM get noise, which serves for timing alone.
"""

import contextlib
import dataclasses
import functools
import hashlib
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import models, programs, smollm, turns
from benchmarks.accuracy import outputs, peers, scores, tasks
from benchmarks.accuracy.scores import Outputs
from benchmarks.accuracy.tasks import Task
from benchmarks.programs import Argument, Tensors
from benchmarks.results import LIBRT
from benchmarks.runtimes import (
    LiteRt,
    LiteRtReference,
    LlamaCpp,
    LlamaCppGenerating,
    OnnxRuntime,
    OpenVino,
    Runtime,
)
from benchmarks.turns import Sample, Turn

CONVERSIONS = Path(__file__).resolve().parent.parent / "build/bench"
# Texts for calibration, and as many for the score.
TEXTS = 32
# How the table names the peers' settings.
LABELS = {
    "ORT-7bit": "static, 7 bits",
    "ORT-all": "static, 7 bits",
    "ORT-products": "static products, 7 bits",
    "ORT-linear": "dynamic linear layers",
    "ORT-fused": "dynamic, fused",
    "ORT-fused-float": "float, fused",
    "OpenVINO": "NNCF",
    "OpenVINO-plain": "NNCF, plain",
    "OpenVINO-float": "float",
}


@dataclass(frozen=True)
class Entrant:
    runtime: str
    setting: str
    # Gets ready to take turns on this many threads.
    start: Callable[[int], contextlib.AbstractContextManager[Turn]]
    # Needs the test data.
    accuracy: Callable[[], float]


@functools.cache
def librt_folder() -> Path:
    """Holds what this build of the programs has made. Earlier builds' files go."""
    digest = hashlib.sha256()
    for program in ("convert", "rt"):
        digest.update((programs.BIN / program).read_bytes())
    folder = CONVERSIONS / digest.hexdigest()[:16]
    for stale in set(CONVERSIONS.glob("*")) - {folder}:
        shutil.rmtree(stale)
    return folder


def converted(name: str, source: Path, *flags: Argument) -> Path:
    """Prints what the conversion reports, and how long it took."""

    def convert(target: Path) -> None:
        cost = programs.measured_convert(source, target, *flags)
        print(f"{cost.summary}Converted in {cost.seconds:.0f} s")

    return models.cached(librt_folder() / f"{name}.rtm", convert)


def cached_score(name: str | Path, score: Callable[[], float]) -> float:
    return float(models.cached(name, lambda path: path.write_text(str(score()))).read_text())


def librt(
    file: Path, setting: str, samples: Sequence[Tensors], score: Callable[[Outputs], float]
) -> Entrant:
    shape = "x".join(map(str, next(iter(samples[0].values())).shape))
    return Entrant(
        LIBRT,
        setting,
        lambda threads: contextlib.nullcontext(turns.librt_turn(file, samples[0], threads)),
        lambda: cached_score(
            file.with_suffix(f".{shape}.score"),
            lambda: score(outputs.streamed(file, samples, "--threads", 2)),
        ),
    )


def peer(
    kind: type[Runtime],
    setting: str,
    file: Callable[[], Path],
    inputs: Tensors,
    accuracy: Callable[[], float],
) -> Entrant:
    inputs = {name: np.array(tensor) for name, tensor in inputs.items()}
    return Entrant(kind.name, setting, lambda n: turns.peer_turn(kind, file(), inputs, n), accuracy)


def peer_outputs(kind: type[Runtime], file: Path, samples: Sequence[Tensors], key: str) -> Outputs:
    """The key tells the samples apart."""

    def run() -> Outputs:
        runner = kind.runner(file)
        return outputs.stacked(list(runner(sample).values()) for sample in samples)

    name = f"{kind.__name__} {file.stem} {kind.release()} {len(samples)}"
    return outputs.cached(key, name, run)


def task_score(task: Task, actual: Outputs) -> float:
    return task.score(actual, outputs.float_outputs(task, len(task.samples))).share


def peer_at(task: Task, name: str) -> Entrant:
    """At one of the settings that the accuracy benchmark knows."""
    return peer(
        peers.SETTINGS[name].runtime,
        LABELS[name],
        partial(peers.model, name, task),
        task.samples[0],
        lambda: peers.score(name, task, len(task.samples)).share,
    )


def peer_on(task: Task, kind: type[Runtime], setting: str, file: Callable[[], Path]) -> Entrant:
    """On a file that needs no preparation."""

    def accuracy() -> float:
        return task_score(task, peer_outputs(kind, file(), task.samples, task.folder))

    return peer(kind, setting, file, task.samples[0], accuracy)


def in_float(task: Task) -> list[Entrant]:
    file = converted(f"{task.name}-float", task.source, "--quantize", "none", *task.shape_flags)
    return [
        librt(file, "float", task.samples, partial(task_score, task)),
        peer_on(task, OnnxRuntime, "float", lambda: task.source),
        peer_at(task, "OpenVINO-float"),
    ]


def resnet_task(name: str, data: Path | None) -> Task:
    if data:
        return tasks.TASKS[name](data)
    noise = models.calibration(None)
    samples = [{models.RESNET_INPUT: np.load(noise)[models.RESNET_INPUT][:1]}]
    return Task(name, models.resnet(name), noise, samples, scores.top_classes, 0, variant="-noise")


def resnet(name: str, data: Path | None) -> list[Entrant]:
    task = resnet_task(name, data)
    # On noise, `auto` would be choosing by what no photo looks like.
    flags = task.flags(with_data=True) + ([] if data else ["--quantize", "static"])
    file = converted(task.name + task.variant, task.source, *flags)
    return [
        librt(file, "calibrated", task.samples, partial(task_score, task)),
        # With 8-bit weights it runs the same kernels, and on AVX2 they saturate.
        peer_at(task, "ORT-7bit"),
        peer_at(task, "OpenVINO"),
    ]


def resnet_in_float(name: str, data: Path | None) -> list[Entrant]:
    return in_float(resnet_task(name, data))


def calibrated(
    make: Callable[[Path], Task], settings: Sequence[str], data: Path | None, static: bool = False
) -> list[Entrant]:
    """librt with calibration data and default flags, or else all static, beside those settings."""
    if not data:
        return []
    task = make(data)
    flags = task.flags(with_data=True) + (["--quantize", "static"] if static else [])
    file = converted(task.name, task.source, *flags)
    return [
        librt(file, "static" if static else "calibrated", task.samples, partial(task_score, task)),
        *(peer_at(task, setting) for setting in settings),
    ]


def minilm_task(tokens: int, data: Path | None) -> Task:
    """Its texts are sentences of the STS benchmark, joined and cut to this many tokens."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(models.minilm("tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(tokens)
    sentences = tasks.stsb_sentences(data) if data else [str(n) for n in range(10_000)]
    joined = [" ".join((sentences[i :: 2 * TEXTS] * tokens)[:tokens]) for i in range(2 * TEXTS)]
    texts = [models.minilm_inputs(tokenizer.encode(text).ids) for text in joined]

    def save_calibration(path: Path) -> None:
        arrays = {name: np.concatenate([t[name] for t in texts[TEXTS:]]) for name in texts[0]}
        np.savez(path, allow_pickle=False, **arrays)

    variant = f"-minilm-{tokens}" + ("" if data else "-noise")
    calibration = models.cached(f"minilm/calibration{variant}.npz", save_calibration)
    task = Task("minilm", models.minilm(), calibration, texts[:TEXTS], scores.embeddings, 0)
    flags = ("--dim", f"sequence_length=1:{max(tokens, models.MAX_TOKENS)}")
    return dataclasses.replace(task, shape_flags=flags, variant=variant)


def minilm(tokens: int, data: Path | None, with_data: bool = False) -> list[Entrant]:
    task = minilm_task(tokens, data)
    name = task.name + task.variant if with_data else task.name
    file = converted(name, task.source, *task.flags(with_data))
    from_hub = partial(models.minilm, "onnx/model_quantized.onnx")
    return [
        librt(
            file, "calibrated" if with_data else "dynamic", task.samples, partial(task_score, task)
        ),
        peer_on(task, OnnxRuntime, "dynamic, from the hub", from_hub),
        peer_at(task, "ORT-fused"),
        peer_at(task, "OpenVINO"),
    ]


def minilm_in_float(tokens: int, data: Path | None) -> list[Entrant]:
    task = minilm_task(tokens, data)
    return [*in_float(task), peer_at(task, "ORT-fused-float")]


def tflite(source: Path, tensors: NDArray[np.generic], labels: Sequence[int] = ()) -> list[Entrant]:
    """All run the same file. Without labels, LiteRT's reference kernels say what is right."""
    file = converted(source.stem, source)
    port = programs.inspect(file)["inputs"][0]["name"]
    samples = [{port: tensor} for tensor in tensors]

    def outputs_of(kind: type[Runtime]) -> Outputs:
        return peer_outputs(kind, source, samples, f"accuracy/{source.stem}")

    def score(actual: Outputs) -> float:
        right = labels or outputs_of(LiteRtReference)[0][:, 0].argmax(-1)
        return float(np.mean(actual[0][:, 0].argmax(-1) == right))

    def on_source(kind: type[Runtime]) -> Entrant:
        return peer(kind, "as given", lambda: source, samples[0], lambda: score(outputs_of(kind)))

    return [librt(file, "as given", samples, score), on_source(LiteRt), on_source(OpenVino)]


def mobilenet(data: Path | None) -> list[Entrant]:
    if not data:
        return []
    photos, labels = models.photo_bytes(data, 224)
    return tflite(data / "models/tf2_mobilenet_v2_1.0_224_ptq.tflite", photos, labels)


def wake_words(data: Path | None) -> list[Entrant]:
    if not data:
        return []
    photos, _ = models.photo_bytes(data, 96)
    return tflite(data / "tiny/vww_96_int8.tflite", (photos ^ 128).view(np.int8))


def keywords(data: Path | None) -> list[Entrant]:
    if not data:
        return []
    given = np.load(data / "tiny/kws_samples.npz")
    sounds = given["x"].reshape(-1, 1, 49, 10, 1)
    return tflite(data / "tiny/kws_ref_model.tflite", sounds, given["y"].tolist())


def smollm2(generating: bool, data: Path | None) -> list[Entrant]:
    """Times a whole prompt, or else one generated token."""
    folder = models.hub_folder(smollm.REPOSITORY)
    file = converted("smollm2", folder)
    kind = LlamaCppGenerating if generating else LlamaCpp

    def turn(threads: int) -> Sample:
        if generating:
            report = smollm.generation_report(file, threads)
            run_ms = 1000 / report["tokens_per_s"]
        else:
            report = smollm.generation_report(file, threads, generated=1)
            run_ms = 1000 * smollm.PROMPT_TOKENS / report["prompt_tokens_per_s"]
        return Sample(run_ms, report["load_ms"], report["private_bytes"])

    def divergence(name: str | Path, logits: Callable[[list[int]], smollm.Logits]) -> float:
        assert data
        return cached_score(name, lambda: smollm.divergence(logits, data, smollm.WINDOWS))

    def gguf() -> Path:
        from benchmarks import llama_peer

        return llama_peer.quantized(folder, "smollm2", "Q8_0")

    def their_logits(ids: list[int]) -> smollm.Logits:
        return np.asarray(kind.runner(gguf())({"input_ids": np.array([ids])})["logits"][0])

    def their_score() -> float:
        return divergence(f"accuracy/smollm2/{kind.release().replace(' ', '_')}", their_logits)

    ids = 1000 + np.arange(smollm.PROMPT_TOKENS)[None]
    inputs = {"input_ids": ids, "following": ids[:, : smollm.GENERATED_TOKENS]}
    return [
        Entrant(
            LIBRT,
            "8 bits",
            lambda threads: contextlib.nullcontext(partial(turn, threads)),
            lambda: divergence(file.with_suffix(".score"), partial(smollm.logits, file)),
        ),
        peer(kind, "Q8_0", gguf, inputs, their_score),
    ]
