"""Real inputs, prepared as each model's own package prepares them."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks import models
from benchmarks.accuracy import speech
from benchmarks.accuracy.tasks import stsb_sentences
from benchmarks.no_data import sources
from benchmarks.programs import Tensors
from benchmarks.zoo.entry import Samples, runtime_of

MEDIAPIPE = "mediapipe==0.10.14"
WAKE_WORDS = "openwakeword==0.4.0"
COUNT = 24
Floats = NDArray[np.float32]
Pictures = Callable[[Path], list[Image.Image]]


class Reference:
    """A model in its own runtime, with inputs and outputs in order."""

    def __init__(self, source: Path) -> None:
        self.runtime = runtime_of(source)()
        self.runtime.load(source, threads=1)

    def named(self, inputs: Sequence[NDArray[Any]]) -> Tensors:
        return dict(zip(self.runtime.input_names(), inputs, strict=True))

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return list(self.runtime.run(self.named(inputs)).values())


# Photos


def pixels(image: Image.Image, size: tuple[int, int], low: float) -> Floats:
    """NHWC, from `low` to 1."""
    unit = np.asarray(ImageOps.fit(image, size), np.float32)[None] / 255
    return np.asarray(low + (1 - low) * unit, np.float32)


@functools.cache
def squares(data: Path) -> list[Image.Image]:
    def middle(file: Path) -> Image.Image:
        with Image.open(file) as image:
            return ImageOps.fit(image.convert("RGB"), (256, 256))

    return [middle(file) for file in sorted((data / "imagenet").glob("*.jpg"))]


@functools.cache
def found_faces(data: Path) -> list[tuple[Image.Image, Floats]]:
    """The photos in which MediaPipe is surest of a face. With each come the center and the size of
    that face, and then its landmarks, as rows of x and y in pixels."""
    detect = Reference(sources.from_package(MEDIAPIPE, "face_detection_full_range_sparse.tflite"))
    found = []
    for photo in squares(data):
        boxes, scores = detect(pixels(photo, (192, 192), -1))
        best = int(scores.argmax())
        # There is an anchor at the center of each cell of 4 x 4 pixels.
        anchor = 4 * np.array([best % 48, best // 48]) + 2
        points = boxes[0, best].reshape(-1, 2) + anchor
        points[1] -= anchor
        found.append((scores.max(), photo, points * photo.width / 192))
    return [each[1:] for each in sorted(found, key=lambda each: -each[0])[:COUNT]]


def around(photo: Image.Image, center: Floats, side: float) -> Image.Image:
    left, top = center - side / 2
    return photo.crop((left, top, left + side, top + side))


def people(data: Path) -> list[Image.Image]:
    return [photo for photo, _ in found_faces(data)]


def faces(data: Path) -> list[Image.Image]:
    return [around(photo, at[0], 1.5 * at[1].max()) for photo, at in found_faces(data)]


def eyes(data: Path) -> list[Image.Image]:
    return [around(photo, at[2], 0.5 * at[1].max()) for photo, at in found_faces(data)]


def images(pictures: Pictures, size: tuple[int, int], low: float, data: Path) -> Samples:
    return [[pixels(picture, size, low)] for picture in pictures(data)]


def imagenet(data: Path) -> Samples:
    files = models.photo_files(data, calibration=True)
    return [[models.preprocess(file)[None]] for file in files]


# Sound


def melodies(_data: Path) -> Samples:
    return [[sources.piano(43844, seed)[None, :, None]] for seed in range(8)]


def as_16_bits(sound: NDArray[Any]) -> Floats:
    return np.asarray(np.round(sound * 32767), np.float32)[None]


def speech_chunks(_data: Path) -> Samples:
    """Of the 80 ms that openWakeWord takes at a time, with the 30 ms before them."""
    return [
        [as_16_bits(clip[start : start + 1760])]
        for clip in sources.recorded_speech()
        for start in range(0, 40000, 8000)
    ]


@functools.cache
def wake_word_stage(name: str) -> Reference:
    return Reference(sources.from_package(WAKE_WORDS, f"{name}.onnx"))


def mel_windows(sound: NDArray[Any]) -> list[Floats]:
    bands = wake_word_stage("melspectrogram")(as_16_bits(sound))[0][0, 0] / 10 + 2
    return [bands[None, start : start + 76, :, None] for start in range(0, len(bands) - 75, 8)]


def spectrograms(_data: Path) -> Samples:
    return [[window] for clip in sources.recorded_speech() for window in mel_windows(clip)[::12]]


def embeddings(sound: NDArray[Any]) -> Floats:
    return wake_word_stage("embedding_model")(np.concatenate(mel_windows(sound)))[0][:, 0, 0]


def wake_word(phrase: str, frames: int, _data: Path) -> Samples:
    """Windows around the end of the phrase, in three voices, and then some of other speech."""
    samples = []
    for seed, voice in enumerate(speech.VOICES[:3]):
        sound = np.pad(0.3 * speech.speak(phrase, voice, 140), (frames * 1280, speech.RATE))
        heard = embeddings(sound + np.random.default_rng(seed).normal(0, 1e-3, len(sound)))
        samples += [[heard[None, -end - frames : -end]] for end in range(1, 17, 2)]
    heard = embeddings(sources.recorded_speech()[0])
    return samples + [[heard[None, start : start + frames]] for start in range(0, 32, 4)]


def voice_frames(source: Callable[[], Path], context: int, width: int, _data: Path) -> Samples:
    """Frames of Silero's 512 new samples, each with the state that the earlier ones left. That is
    one tensor of this width, or in older models two, which come after the rate."""
    run, clip, rate = Reference(source()), sources.recorded_speech()[0], np.array(speech.RATE)
    states: list[NDArray[Any]] = [np.zeros((2, 1, width), np.float32)] * (1 if context else 2)
    samples = []
    for start in range(0, len(clip) - 512 - context, 512):
        frame = clip[None, start : start + context + 512]
        samples.append([frame, *states, rate] if context else [frame, rate, *states])
        states = run(*samples[-1])[1:]
    return samples[::6]


# Text and files


def tokens(data: Path) -> Samples:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(models.minilm("tokenizer.json")))
    tokenizer.no_padding()
    encoded = [tokenizer.encode(sentence).ids for sentence in stsb_sentences(data)[:COUNT]]
    return [list(models.minilm_inputs(ids).values()) for ids in encoded]


def printed(lines: Sequence[str], size: tuple[int, int], letters: int) -> Floats:
    """Black on white, as NCHW from -1 to 1."""
    page = Image.new("RGB", size, "white")
    font = ImageFont.load_default(letters)
    ImageDraw.Draw(page).multiline_text((4, 4), "\n".join(lines), "black", font, spacing=letters)
    return np.ascontiguousarray(pixels(page, size, -1).transpose(0, 3, 1, 2))


def pages(data: Path) -> Samples:
    sentences = stsb_sentences(data)
    return [[printed(sentences[8 * i : 8 * i + 8], (320, 320), 14 + i)] for i in range(8)]


def text_lines(width: int, data: Path) -> Samples:
    return [[printed([line], (width, 48), 30)] for line in stsb_sentences(data)[:COUNT]]


def turned_lines(data: Path) -> Samples:
    """Every other one is upside down."""
    lines = text_lines(192, data)
    return [[np.rot90(x, 2 * (i % 2), (2, 3)).copy()] for i, [x] in enumerate(lines)]


def file_ends(data: Path) -> Samples:
    """The first and the last 1,024 bytes of files of several kinds, as Magika takes them."""
    root = Path(__file__).parents[2]
    patterns = ["benchmarks/*.py", "kernels/*.h", "docs/*.md", "cmake/*", "converter/ir/*.cpp"]
    kinds = [*map(root.glob, patterns), data.glob("imagenet/*.jpg"), data.glob("text/*")]
    samples = []
    for kind in kinds:
        for file in [file for file in sorted(kind) if file.stat().st_size > 2048][:4]:
            content = file.read_bytes().strip()
            ends = np.frombuffer(content[:1024] + content[-1024:], np.uint8)
            samples.append([ends.astype(np.int32)[None]])
    return samples
