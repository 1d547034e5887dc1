"""What is scored. A new model is a function here and an entry in TASKS."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from benchmarks import models
from benchmarks.accuracy import scores, speech
from benchmarks.programs import Argument, Tensors

CALIBRATION_SENTENCES = 64
CALIBRATION_CLIPS = 6
SCORED_CLIPS = 24

Item = TypeVar("Item")


@dataclass(frozen=True)
class Task:
    name: str
    # The float model, as ONNX, so that the peers read the same file.
    source: Path
    # What `convert --calibration` gets.
    calibration: Path
    # Inputs that calibration does not see, in such an order that the first few are a fair sample.
    # If the model has state, each is a clip, with its frames along an extra first axis.
    samples: Sequence[Tensors]
    score: scores.Scorer
    # The least share of float's decisions to keep, and the least speed over float.
    target: float
    target_speed: float = 1
    # Whether the targets also hold for a conversion without data.
    without_data: bool = False
    shape_flags: tuple[Argument, ...] = ()
    # Inputs that never change.
    fixed: Mapping[str, int] = field(default_factory=dict)
    # For each input that is state, the output that feeds it and its shape.
    state: Mapping[str, tuple[str, tuple[int, ...]]] = field(default_factory=dict)
    # Tells tasks apart that give one source file different data.
    variant: str = ""

    @property
    def folder(self) -> str:
        """In the cache. Tasks that score the same outputs in several ways share it."""
        return f"accuracy/{self.source.stem}{self.variant}"

    def flags(self, with_data: bool) -> list[Argument]:
        flags = list(self.shape_flags)
        for name, value in self.fixed.items():
            flags += ["--fix", f"{name}={value}"]
        for name, (output, _) in self.state.items():
            flags += ["--state", f"{name}={output}"]
        return [*flags, "--calibration", self.calibration] if with_data else flags


def shuffled(items: Sequence[Item]) -> list[Item]:
    return [items[index] for index in np.random.default_rng(0).permutation(len(items))]


def spread(items: Sequence[Item], count: int | None) -> list[Item]:
    """That many from all over the sequence, or else all of it."""
    return [
        items[i] for i in np.linspace(0, len(items) - 1, count or len(items)).round().astype(int)
    ]


def photo_inputs(
    data: Path,
    name: str,
    port: str,
    prepare: Callable[[Path], models.Images],
    calibrated: int | None = None,
    scored: int | None = None,
) -> tuple[Path, list[Tensors]]:
    """The calibration file and the samples, with that many photos each, or else with all."""

    def prepared(calibration: bool, count: int | None) -> models.Images:
        files = spread(models.photo_files(data, calibration), count)
        return np.stack([prepare(file) for file in files])

    def save_calibration(path: Path) -> None:
        np.savez(path, allow_pickle=False, **{port: prepared(True, calibrated)})

    def save_samples(path: Path) -> None:
        np.save(path, prepared(False, scored))

    photos = np.load(models.cached(f"{name}_photos{scored or ''}.npy", save_samples), mmap_mode="r")
    calibration = models.cached(f"{name}_calibration{calibrated or ''}.npz", save_calibration)
    return calibration, shuffled([{port: photo[None]} for photo in photos])


def stretched(
    width: int, height: int, mean: ArrayLike, deviation: ArrayLike, photo: Path
) -> models.Images:
    """The mean and the deviation are of pixels from 0 to 255, for all channels or for each."""
    from PIL import Image

    with Image.open(photo) as file:
        image = file.convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
    normalized = (np.asarray(image) - np.asarray(mean, np.float32)) / np.asarray(
        deviation, np.float32
    )
    return np.ascontiguousarray(normalized.transpose(2, 0, 1), np.float32)


def stsb_sentences(data: Path) -> list[str]:
    with (data / "text/stsb-dev.csv").open(encoding="utf-8", newline="") as file:
        return shuffled(sorted({row[0] for row in csv.reader(file)}))


def resnet(name: str, target: float, data: Path) -> Task:
    inputs = photo_inputs(data, "imagenet", models.RESNET_INPUT, models.preprocess)
    return Task(name, models.resnet(name), *inputs, scores.top_classes, target)


def ultraface(name: str, score: scores.Scorer, data: Path) -> Task:
    prepare = partial(stretched, 320, 240, 127, 128)
    calibration, photos = photo_inputs(data, "ultraface", "input", prepare)
    # Few of the photos show a face, so their mirror images are scored too.
    mirrored = [{"input": photo["input"][..., ::-1]} for photo in photos]
    source = data / "models/ultraface_version-RFB-320.onnx"
    return Task(name, source, calibration, [*photos, *mirrored], score, target=0.95)


def silero(data: Path) -> Task:
    def save_calibration(path: Path) -> None:
        sentences = stsb_sentences(data)[:CALIBRATION_SENTENCES]
        clips = [speech.clip(sentences, SCORED_CLIPS + i) for i in range(CALIBRATION_CLIPS)]
        np.savez(path, input=np.concatenate(clips)[:, 0])

    def save_samples(path: Path) -> None:
        sentences = stsb_sentences(data)[CALIBRATION_SENTENCES:]
        np.save(path, [speech.clip(sentences, seed) for seed in range(SCORED_CLIPS)])

    return Task(
        "silero",
        data / "models/silero_vad_16k_op15.onnx",
        models.cached("silero_calibration.npz", save_calibration),
        [{"input": clip} for clip in np.load(models.cached("silero_clips.npy", save_samples))],
        scores.speech_decisions,
        target=0.99,
        without_data=True,
        shape_flags=("--dim", f"sequence={speech.FRAME}"),
        fixed={"sr": speech.RATE},
        state={"state": ("stateN", (2, 1, 128))},
    )


def distilbert(data: Path) -> Task:
    from tokenizers import BertWordPieceTokenizer

    vocabulary = models.hub_file(models.PYTORCH_MODELS["distilbert"][0], "vocab.txt", "distilbert")
    tokenizer = BertWordPieceTokenizer(str(vocabulary))

    def encode(sentence: str) -> Tensors:
        ids = np.array([tokenizer.encode(sentence).ids], np.int64)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids)}

    def save_calibration(folder: Path) -> None:
        folder.mkdir()
        for index, sentence in enumerate(stsb_sentences(data)[:CALIBRATION_SENTENCES]):
            np.savez(folder / f"{index:02}.npz", allow_pickle=False, **encode(sentence))

    rows = (data / "text/sst2-dev.tsv").read_text(encoding="utf-8").splitlines()[1:]
    return Task(
        "distilbert",
        models.transformer("distilbert"),
        models.cached("distilbert_calibration", save_calibration),
        shuffled([encode(row.split("\t")[0]) for row in rows]),
        scores.top_classes,
        target=0.985,
        target_speed=1.8,
        without_data=True,
        shape_flags=("--dim", f"length=1:{models.MAX_TOKENS}"),
    )


def vit(data: Path) -> Task:
    inputs = photo_inputs(data, "vit", "pixel_values", partial(stretched, 224, 224, 127.5, 127.5))
    return Task(
        "vit",
        models.transformer("vit"),
        *inputs,
        scores.top_classes,
        target=0.97,
        target_speed=1.8,
        without_data=True,
    )


# Each takes the folder of test data.
TASKS: dict[str, Callable[[Path], Task]] = {
    "resnet18": partial(resnet, "resnet18", 0.955),
    "resnet50": partial(resnet, "resnet50", 0.975),
    "ultraface": partial(ultraface, "ultraface", scores.detections),
    "ultraface-boxes": partial(ultraface, "ultraface-boxes", scores.confident_boxes),
    "silero": silero,
    "distilbert": distilbert,
    "vit": vit,
}
