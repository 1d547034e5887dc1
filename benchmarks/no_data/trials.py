"""What is tried. A new model is a function here and an entry in TRIALS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.no_data import errors, sources
from benchmarks.programs import Tensors
from benchmarks.runtimes import LiteRt, OnnxRuntime

MEDIAPIPE = "mediapipe==0.10.14"


@dataclass(frozen=True)
class Trial:
    source: Path
    samples: Sequence[Tensors]
    # What `error` gives, and the most that it may.
    measure: str
    error: Callable[[errors.Results, errors.Results], float]
    bound: float
    # Only those that bound the shapes.
    flags: tuple[str, ...] = ()

    def expected(self) -> errors.Results:
        """From the source format's own runtime."""
        run = (LiteRt if self.source.suffix == ".tflite" else OnnxRuntime).runner(self.source)
        return [list(run(sample).values()) for sample in self.samples]


def pose(data: Path) -> Trial:
    source = sources.from_package(MEDIAPIPE, "pose_landmark_full.tflite")
    run = LiteRt.runner(source)
    samples = [{"input_1": photo} for photo in sources.photos(data, 256)]
    people = [sample for sample in samples if run(sample)["Identity_1"].item() > 0.9]
    return Trial(source, people, "pixels", partial(errors.landmark_distance, 5), 1)


def mediapipe(name: str, port: str, side: int, low: float, data: Path) -> Trial:
    """A model whose pixels run from `low` to 1."""
    samples = [{port: low + (1 - low) * photo} for photo in sources.photos(data, side)[::5]]
    source = sources.from_package(MEDIAPIPE, f"{name}.tflite")
    return Trial(source, samples, "RMS", errors.relative_rms, 0.05)


def basic_pitch(_data: Path) -> Trial:
    clips = [sources.piano(43844, seed)[None, :, None] for seed in range(8)]
    samples = [{"serving_default_input_2:0": clip} for clip in clips]
    source = sources.from_package("basic-pitch==0.4.0", "nmp.onnx")
    return Trial(source, samples, "RMS", errors.relative_rms, 0.05)


def gpt2(data: Path) -> Trial:
    samples = [{"input_ids": ids} for ids in sources.wikitext(data, 256, 4)]
    return Trial(sources.gpt2(), samples, "KL", errors.divergence, 0.02, ("--dim", "length=1:256"))


def wav2vec2(clips: Sequence[sources.Sound]) -> Trial:
    samples = [{"input_values": sources.standardized(clip)[None]} for clip in clips]
    flags = sources.WAV2VEC2_FLAGS
    return Trial(sources.wav2vec2(), samples, "words", errors.changed_words, 0.05, flags)


# Each takes the folder of test data.
TRIALS: dict[str, Callable[[Path], Trial]] = {
    "pose": pose,
    "hand": partial(mediapipe, "hand_landmark_full", "input_1", 224, 0),
    "palm": partial(mediapipe, "palm_detection_full", "input_1", 192, 0),
    "face": partial(mediapipe, "face_detection_short_range", "input", 128, -1),
    "basic-pitch": basic_pitch,
    "gpt2": gpt2,
    "wav2vec2-recorded": lambda _: wav2vec2(sources.recorded_speech()),
    "wav2vec2-espeak": lambda data: wav2vec2(sources.synthetic_speech(data, 16)),
}
