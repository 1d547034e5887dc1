"""classify, find_faces and find_speech, each converted by the line at the top of its source.

test_minilm.py runs semantic_search, test_generate.py chat, and tests/cross the firmware.
"""

import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from benchmarks import models, programs
from benchmarks.accuracy import scores, speech

EXAMPLES = Path(__file__).parents[2] / "examples"
GREEN = (0, 255, 0)


def documented_flags(source, **files):
    """The flags after `convert MODEL -o OUT`, with real files in place of those that it names."""
    comment = (EXAMPLES / source).read_text()
    words = re.search(r"convert \S+ -o \S+(.*\n(?:[ */]+--.*\n)*)", comment)[1].split()
    return [files.get(Path(word).stem, word) for word in words if word not in ("*", "//")]


def numbers(printed):
    return np.array([re.findall(r"-?[\d.]+", line) for line in printed.splitlines()], float)


def reference(source):
    return onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"])


def assert_refused(words, program, *arguments):
    result = programs.attempt(program, *arguments)
    assert result.returncode == 1
    assert words in result.stderr


@pytest.fixture(scope="module")
def photos(data, tmp_path_factory):
    """A few to calibrate with."""
    folder = tmp_path_factory.mktemp("photos")
    for photo in sorted((data / "imagenet").glob("*.jpg"))[::32]:
        (folder / photo.name).symlink_to(photo)
    return folder


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    file = tmp_path_factory.mktemp("labels") / "labels.txt"
    file.write_text("".join(f"class n° {index}\n" for index in range(1000)))
    return file


@pytest.fixture(scope="module")
def resnet(converted, photos, labels):
    flags = documented_flags("classify/main.c", photos=photos, labels=labels)
    return converted(models.resnet("resnet18"), *flags)


@pytest.mark.parametrize("name", ["130.jpg", "340.jpg", "954.jpg"])
def test_classify_names_the_best_classes(data, resnet, name):
    """On photos whose best class leads by more than quantization moves a score."""
    photo = data / "imagenet" / name
    inputs = {models.RESNET_INPUT: models.preprocess(photo)[None]}
    expected = reference(models.resnet("resnet18")).run(None, inputs)[0][0]
    lines = [line.split(None, 2) for line in programs.call("classify", resnet, photo).splitlines()]
    printed, classes = [float(line[0]) for line in lines], [int(line[1]) for line in lines]
    assert [line[2] for line in lines] == [f"class n° {index}" for index in classes]
    assert classes[0] == expected.argmax() == int(photo.stem)
    assert printed == sorted(printed, reverse=True)
    tolerance = 0.05 * np.ptp(expected)
    np.testing.assert_allclose(printed, expected[classes], 0, tolerance)
    np.testing.assert_allclose(printed, np.sort(expected)[:-6:-1], 0, tolerance)


def test_classify_explains_mistakes(data, resnet, labels):
    assert_refused("JPEG or PNG", "classify", resnet, labels)
    assert_refused("not an .rtm", "classify", labels, data / "imagenet/010.jpg")


@pytest.fixture(scope="module")
def ultraface(data):
    return data / "models/ultraface_version-RFB-320.onnx"


@pytest.fixture(scope="module")
def detector(ultraface, converted, photos):
    return converted(ultraface, *documented_flags("find_faces/main.cpp", photos=photos))


@pytest.mark.parametrize(("name", "count"), [("614.jpg", 1), ("642.jpg", 2), ("010.jpg", 0)])
def test_find_faces_draws_the_boxes(data, ultraface, detector, name, count, tmp_path):
    photo, drawing = tmp_path / "photo.png", tmp_path / "boxes.png"
    image = Image.open(data / "imagenet" / name).convert("RGB")
    image.save(photo)
    pixels = np.asarray(image.resize((320, 240), Image.Resampling.BILINEAR), np.float32)
    outputs = reference(ultraface).run(
        None, {"input": (pixels.transpose(2, 0, 1)[None] - 127) / 128}
    )
    expected = scores.faces(*outputs) * np.tile(image.size, 2)
    printed = numbers(programs.call("find_faces", detector, photo, drawing)).reshape(-1, 5)
    boxes = printed[:, 1:]
    assert count == 0 or printed[0, 0] == pytest.approx(outputs[0][..., 1].max(), abs=0.01)
    assert len(boxes) == len(expected) == count
    assert all(scores.overlaps(box, boxes).max() > 0.8 for box in expected)

    drawn = np.asarray(Image.open(drawing))
    changed = (drawn != np.asarray(image)).any(-1)
    assert (drawn[changed] == GREEN).all()
    for left, top, right, bottom in boxes.clip(0, np.tile(image.size, 2)).astype(int):
        assert changed[[top, bottom - 2], left + 1 : right - 1].all()
        assert changed[top + 1 : bottom - 1, [left, right - 2]].all()
        changed[max(top - 1, 0) : top + 2, max(left - 1, 0) : right] = False
        changed[bottom - 3 : bottom, max(left - 1, 0) : right] = False
        changed[top:bottom, max(left - 1, 0) : left + 2] = False
        changed[top:bottom, right - 3 : right] = False
    assert not changed.any()


def test_find_faces_explains_mistakes(data, detector, resnet, tmp_path):
    photo, drawing = data / "imagenet/010.jpg", tmp_path / "boxes.png"
    assert_refused("JPEG or PNG", "find_faces", detector, tmp_path / "absent.jpg", drawing)
    assert_refused("as UltraFace does", "find_faces", resnet, photo, drawing)
    assert_refused("cannot write", "find_faces", detector, photo, tmp_path / "absent/boxes.png")
    assert not drawing.exists()


@pytest.fixture(scope="module")
def silero(data):
    return data / "models/silero_vad_16k_op15.onnx"


@pytest.fixture(scope="module")
def voice(silero, converted):
    return converted(silero, *documented_flags("find_speech/main.cpp"))


@pytest.fixture(scope="module")
def talk():
    """Three sentences between pauses. The last is cut off, in the middle of a frame."""
    parts = []
    for sentence in ("The tide is coming in", "Bring the boat around", "We are leaving in an hour"):
        parts += [np.zeros(speech.RATE), 0.5 * speech.speak(sentence, "en-us", 160)]
    return np.concatenate(parts)[: -speech.RATE * 2 // 3]


def reference_stretches(silero, sound):
    """In seconds. Each ends where the probability falls below 0.35 and stays below 0.5."""
    padded = np.pad(sound, (speech.FRAME - speech.HOP, -len(sound) % speech.HOP)).astype("f4")
    session, state, marks = reference(silero), np.zeros((2, 1, 128), "f4"), ""
    for frame in np.lib.stride_tricks.sliding_window_view(padded, speech.FRAME)[:: speech.HOP]:
        inputs = {"input": frame[None], "state": state, "sr": np.array(speech.RATE)}
        probability, state = session.run(None, inputs)
        marks += "S" if probability >= 0.5 else "." if probability < 0.35 else "?"
    spans = [match.span() for match in re.finditer(r"S.*?(?=\.[.?]{3,}\.|$)", marks)]
    return np.minimum(np.array(spans) * speech.HOP, len(sound)) / speech.RATE


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def wav(sound, bits=16, encoding=1, rate=speech.RATE, extensible=False, extra=b""):
    """`sound` has a column for each channel. `extra` goes before, between and after the chunks."""
    if encoding == 3:
        samples = sound.astype(f"<f{bits // 8}")
    else:
        whole = np.round(sound * 2 ** (bits - 1) + (128 if bits == 8 else 0)).astype("<i4")
        samples = whole[..., None].view(np.uint8)[..., : bits // 8]
    channels, tag = sound.shape[1], 0xFFFE if extensible else encoding
    block = channels * bits // 8
    layout = struct.pack("<HHIIHH", tag, channels, rate, rate * block, block, bits)
    if extensible:
        layout += struct.pack("<HHIH", 22, bits, 0, encoding)
        layout += bytes.fromhex("000000001000800000aa00389b71")
    chunks = [b"WAVE", chunk(b"fmt ", layout), chunk(b"data", samples.tobytes()), b""]
    return chunk(b"RIFF", extra.join(chunks))


def stretches(voice, file):
    command = [programs.BIN / "find_speech", voice, "/dev/stdin"]
    return numbers(subprocess.check_output(command, input=file).decode())


@pytest.mark.parametrize(
    ("gains", "form"),
    [
        ([1], {}),
        ([1], {"extra": chunk(b"LIST", b"odd data" * 999 + b"!")}),
        ([0, 1.9], {}),
        ([1], {"bits": 8}),
        ([1, 1], {"bits": 24}),
        ([1] * 6, {"bits": 32, "extensible": True}),
        ([1], {"bits": 32, "encoding": 3, "extensible": True}),
        ([1, 1], {"bits": 64, "encoding": 3}),
    ],
    ids=["mono", "chunks", "stereo", "8", "24", "surround", "float", "double"],
)
def test_find_speech_prints_each_sentence(silero, voice, talk, gains, form):
    sound = np.round(talk[:, None] * gains * 128) / 128
    expected = reference_stretches(silero, sound.mean(1))
    actual = stretches(voice, wav(sound, **form))
    assert actual.shape == expected.shape == (3, 2)
    np.testing.assert_allclose(actual, expected, 0, 1.1 * speech.HOP / speech.RATE)
    assert actual[-1, 1] == pytest.approx(len(talk) / speech.RATE, abs=1e-3)


def test_find_speech_resamples(voice, talk):
    tripled = 3 * np.fft.irfft(np.fft.rfft(talk), 3 * len(talk))
    actual = stretches(voice, wav(tripled[:, None], rate=3 * speech.RATE))
    expected = stretches(voice, wav(talk[:, None]))
    np.testing.assert_allclose(actual, expected, 0, 1.1 * speech.HOP / speech.RATE)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_find_speech_takes_a_stream_of_unknown_length(voice, talk, size):
    file = wav(talk[:, None])
    unknown = file[:40] + struct.pack("<I", size) + file[44:]
    np.testing.assert_array_equal(stretches(voice, unknown), stretches(voice, file))


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (wav(np.zeros((9, 2)), rate=10), "cannot resample from 10 Hz to 16000 Hz"),
        (wav(np.full((9, 1), np.nan), bits=32, encoding=3), "NaN"),
        (wav(np.zeros((0, 1))), "has no samples"),
        (wav(np.zeros((9, 0))), "no readable sound file"),
        (wav(np.zeros((9, 1)))[:30], "no readable sound file"),
        (b"Some text, and no sound", "no readable sound file"),
        (b"", "no readable sound file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_find_speech_explains_a_wrong_file(voice, file, words, tmp_path):
    (tmp_path / "sound.wav").write_bytes(file)
    assert_refused(words, "find_speech", voice, tmp_path / "sound.wav")


def test_find_speech_explains_a_wrong_conversion(silero, converted):
    model = converted(silero, "--fix", "sr=16000", "--dim", "sequence=576")
    assert_refused("--state state=stateN", "find_speech", model, "sound.wav")
