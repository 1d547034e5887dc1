"""How the tools read sound files: `rt transcribe`, and `convert --calibration`."""

import json
import re
import struct
import subprocess

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal
from sound_files import FORMATS, babble, save
from tiny_whisper import write_tiny_whisper

from benchmarks import programs

SOUND = babble(8)
ID3 = b"ID3\3\0\0\0\0\x40\0" + bytes(1 << 13)


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    """Without timestamps to choose, its last segment ends with the recording."""
    folder = write_tiny_whisper(tmp_path_factory.mktemp("whisper"), seconds=10)
    path = folder / "generation_config.json"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"suppress_tokens": [*range(256, 999)]})
    )
    return folder


@pytest.fixture(scope="module")
def model(whisper, converted):
    return converted(whisper, "--quantize", "none")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return {kind: save(folder / f"a.{kind}", SOUND).read_bytes() for kind in FORMATS}


@pytest.fixture
def attempt(model, tmp_path):
    def run(content, pipe=False):
        file = tmp_path / "sound"
        file.write_bytes(content)
        command = [programs.path("rt"), "transcribe", model, "/dev/stdin" if pipe else file]
        return subprocess.run([*command, "--json"], input=content, capture_output=True, check=False)

    return run


def heard(result):
    """The seconds and the tokens."""
    assert (result.returncode, result.stderr) == (0, b"")
    transcript = json.loads(result.stdout)
    return transcript["segments"][-1]["end"], transcript["tokens"]


def refusal(result):
    assert (result.returncode, result.stdout, result.stderr.count(b"\n")) == (1, b"", 1)
    return result.stderr.decode()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_is_read_to_its_end(attempt, files, kind):
    seconds, tokens = heard(attempt(files[kind]))
    assert seconds == pytest.approx(8, abs=0.07)
    if kind in ("24.wav", "float.wav", "aiff", "flac"):
        assert (seconds, tokens) == heard(attempt(files["wav"]))


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0.002, 0.5, 0.97])
def test_a_file_that_is_cut_off_is_refused(attempt, files, kind, share):
    assert "cut off" in refusal(attempt(files[kind][: int(share * len(files[kind])) + 13]))


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_a_wav_of_unknown_length_is_read(attempt, files, size, pipe):
    wav, whole = files["wav"], min(size + 36, 0xFFFFFFFF)
    streamed = b"RIFF" + struct.pack("<I", whole) + wav[8:40] + struct.pack("<I", size) + wav[44:]
    assert heard(attempt(streamed, pipe)) == heard(attempt(wav))


def test_a_pipe_is_read_and_may_be_cut_off_too(attempt, files):
    for kind in ("wav", "ogg"):
        assert heard(attempt(files[kind], pipe=True)) == heard(attempt(files[kind]))
    assert "cut off" in refusal(attempt(files["wav"][:9000], pipe=True))


@pytest.mark.parametrize("kind", ["mp3", "flac"])
def test_tags_make_no_difference(attempt, files, kind):
    tagged = ID3 + bytes(100) + files[kind] + b"TAG" + bytes(125)
    assert heard(attempt(tagged)) == heard(attempt(files[kind]))


@pytest.mark.parametrize("loud_first", [False, True])
def test_an_mp3_that_states_no_length_is_read_to_its_end(attempt, tmp_path, loud_first):
    """Its first frame then has the highest bit rate, or the lowest."""
    parts = [np.zeros(7 * 16000), np.random.default_rng(0).uniform(-0.5, 0.5, 16000)]
    mp3 = save(
        tmp_path / "a.mp3", np.concatenate(parts[::-1] if loud_first else parts)
    ).read_bytes()
    second_frame = mp3.index(mp3[:2], 4)
    assert b"Xing" in mp3[:second_frame]
    assert heard(attempt(mp3[second_frame:]))[0] == pytest.approx(8, abs=0.15)


def test_what_is_no_sound_is_named(attempt, files, model, tmp_path):
    def saved(sound):
        return save(tmp_path / "a.float.wav", sound).read_bytes()

    cases = [
        (b"", "is empty"),
        (saved(np.zeros(0)), "is empty"),
        (b"Minutes of the meeting\n" * 9, "not a sound file"),
        (b"\0\0\0\x20ftypM4A " + bytes(999), "not a sound file"),
        (b"<!DOCTYPE html><html></html>", "HTML page"),
        (ID3[:999], "cut off"),
        (saved(np.r_[SOUND[:8000], np.nan]), "NaN or infinite, at 500 ms"),
        (saved(SOUND * 32768), "from -1 to 1"),
        (files["ogg"] + save(tmp_path / "b.opus", SOUND).read_bytes(), "several Ogg streams"),
        (files["mp3"] * 2, "several MP3 files"),
        ((ID3 + files["mp3"] + b"TAG" + bytes(125)) * 2, "several MP3 files"),
    ]
    for content, words in cases:
        assert words in refusal(attempt(content))
    for path, words in [(tmp_path / "absent.wav", "No such file"), (tmp_path, "Is a directory")]:
        assert words in programs.attempt("rt", "transcribe", model, path).stderr


@pytest.fixture
def listener(tmp_path):
    """listener(length, *flags) calibrates a convolution over a waveform, in the folder "clips"."""
    clips = tmp_path / "clips"
    clips.mkdir()

    def convert(length, *flags, data=clips):
        nodes = [node("Conv", ["x", "w"], ["y"], strides=[16])]
        graph = Graph(nodes, {"x": normal(1, 1, length)}, {"w": normal(32, 1, 32)})
        onnx.save(graph.model(), tmp_path / "m.onnx")
        flags = ["-o", tmp_path / "m.rtm", "--quantize", "static", "--calibration", data, *flags]
        return programs.attempt("convert", tmp_path / "m.onnx", *flags)

    return convert


def test_sound_calibrates_as_its_samples_do(listener, tmp_path):
    for index, kind in enumerate(["wav", "FLAC"]):
        stereo = SOUND[index * 64000 :][:64000, None] * [1, 1]
        save(tmp_path / f"clips/{index}.{kind}", stereo, 8000)
    (tmp_path / "clips/2.wav").write_bytes((tmp_path / "clips/0.wav").read_bytes()[:999])
    (tmp_path / "clips/notes.txt").write_text("What was said")
    result = programs.succeeded(listener(4000, "--sampling-rate", 8000))
    assert "2.wav' is cut off" in result.stderr and "notes.txt" in result.stderr
    assert "calibrated on sound with --sampling-rate 8000;" in result.stdout
    x = {"x": SOUND[None, None, :4000]}
    (from_sound,) = programs.run(tmp_path / "m.rtm", x)
    np.savez(tmp_path / "clips.npz", x=SOUND.reshape(-1, 1, 4000))
    programs.succeeded(listener(4000, data=tmp_path / "clips.npz"))
    np.testing.assert_array_equal(from_sound, programs.run(tmp_path / "m.rtm", x)[0])


def test_the_rate_and_scaling_come_from_the_files_beside_the_model(listener, tmp_path):
    save(tmp_path / "clips/a.wav", 0.1 * np.sin(np.arange(48000 * 4) / 20), 48000)

    def highest(result):
        return float(re.search(r"from \S+ to ([\d.]+)", programs.succeeded(result).stdout)[1])

    plain = listener(2000)
    assert "states no sampling rate" in plain.stderr and "--sampling-rate 16000;" in plain.stdout
    assert highest(plain) == pytest.approx(0.1, rel=0.03)
    settings = {"sampling_rate": 8000, "do_normalize": True}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    described = listener(2000)
    assert "--sampling-rate 8000 --normalize-sound;" in described.stdout
    assert highest(described) == pytest.approx(2**0.5, rel=0.03)


def test_sound_needs_a_waveform_input_and_a_readable_file(listener, tmp_path):
    (tmp_path / "clips/a.mp3").write_text("No sound at all, only words")
    assert "not a sound file" in listener(2000).stderr
    save(tmp_path / "clips/a.mp3", SOUND)
    assert "no input for a waveform" in listener(64).stderr


def test_sound_calibrates_whisper(tmp_path):
    folder = write_tiny_whisper(tmp_path / "whisper", seconds=1)
    file = save(tmp_path / "talk.flac", babble(16, 22050), 22050)
    summary = programs.call("convert", folder, "-o", tmp_path / "m.rtm", "--calibration", file)
    assert "held-out samples" in summary
    assert json.loads(programs.call("rt", "transcribe", tmp_path / "m.rtm", file, "--json"))["text"]


def test_sound_calibrates_a_model_with_state(data, tmp_path):
    source = data / "models/silero_vad_16k_op15.onnx"
    flags = ["--fix", "sr=16000", "--state", "state=stateN", "--dim", "sequence=576"]
    frames = SOUND[: 200 * 576].reshape(-1, 576)
    np.savez(tmp_path / "frames.npz", input=frames)
    outputs = []
    for file in (save(tmp_path / "a.wav", frames.ravel()), tmp_path / "frames.npz"):
        more = ["--quantize", "static", "--calibration", file]
        model = programs.convert(source, tmp_path / "m.rtm", *flags, *more)
        outputs.append(programs.run(model, {"input": frames[None, :1]}, "--stream")[0])
    np.testing.assert_array_equal(*outputs)


def test_sound_feeds_a_mask_and_a_length_that_varies(tmp_path):
    nodes = [
        node("Mul", ["x", "attention_mask"], ["kept"]),
        node("Unsqueeze", ["kept", "one"], ["row"]),
    ]
    nodes.append(node("Conv", ["row", "w"], ["y"], strides=[16]))
    inputs = {"x": normal(1, 999), "attention_mask": normal(1, 999)}
    constants = {"w": normal(32, 1, 32), "one": np.array([1])}
    graph = Graph(nodes, inputs, constants, axes={name: {1: "length"} for name in inputs})
    onnx.save(graph.model(), tmp_path / "m.onnx")
    flags = ["--dim", "length=400:7000", "--quantize", "static"]
    flags += ["--calibration", save(tmp_path / "a.wav", SOUND)]
    model = programs.convert(tmp_path / "m.onnx", tmp_path / "m.rtm", *flags)
    clip = {"x": SOUND[None, :5000], "attention_mask": np.ones((1, 5000), np.float32)}
    windows = np.lib.stride_tricks.sliding_window_view(SOUND[:5000], 32)[::16]
    expected = constants["w"][:, 0] @ windows.T
    error = programs.run(model, clip)[0][0] - expected
    assert np.linalg.norm(error) < 0.03 * np.linalg.norm(expected)
