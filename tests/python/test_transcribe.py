"""Whisper's decoding in rt::audio, through `rt transcribe` and the C API."""

import json
import re
import subprocess

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file, save_file
from sound_files import babble, save
from tiny_decoder import write_tiny_decoder
from tiny_whisper import CONTEXT, IDS, write_tiny_whisper

from benchmarks import models, programs
from benchmarks.accuracy import speech

SECONDS = 2
FLOAT = ("--quantize", "none")


def edit_generation(folder, drop=(), **changes):
    path = folder / "generation_config.json"
    settings = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: settings[key] for key in settings if key not in drop}))
    return folder


def lean_towards(folder, **logits):
    """Adds about so much to the logits of markers, through one channel of the last norm."""
    tensors = load_file(folder / "model.safetensors")
    tensors["model.decoder.layer_norm.weight"][0] = 0
    tensors["model.decoder.layer_norm.bias"][0] = 20
    table = tensors["model.decoder.embed_tokens.weight"]
    table[:, 0] = 0
    for name, logit in logits.items():
        rows = slice(IDS["<|notimestamps|>"] + 1, None) if name == "times" else IDS[f"<|{name}|>"]
        table[rows, 0] = logit / 20
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def write_whisper(folder, **logits):
    """By default it says a few things between timestamps, and then ends."""
    logits = {"times": -2.5, "endoftext": 1.5} | logits
    return lean_towards(write_tiny_whisper(folder, SECONDS), **logits)


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return write_whisper(tmp_path_factory.mktemp("whisper"))


@pytest.fixture(scope="module")
def model(whisper, converted):
    return converted(whisper, *FLOAT)


@pytest.fixture
def transcribe(tmp_path):
    def run(model, sound, *flags, rate=16000):
        file = save(tmp_path / "sound.float.wav", sound, rate)
        return json.loads(programs.call("rt", "transcribe", model, file, "--json", *flags))

    return run


@torch.no_grad()
def reference(folder, sound, **options):
    """The segments of transformers."""
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    whole = {"truncation": False, "padding": "longest"} if len(sound) > SECONDS * 16000 else {}
    features = extractor(sound, sampling_rate=16000, return_tensors="pt", **whole).input_features
    network = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    return network.generate(features, return_segments=True, **options)["segments"][0]


def tokens_of(segments):
    return [token for segment in segments for token in segment["tokens"].tolist()]


def refusal(*arguments):
    result = programs.attempt("rt", "transcribe", *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    return result.stderr


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--timestamps"], {"return_timestamps": True}),
        (["--language", "fr"], {"language": "fr"}),
        (["--language", "de", "--translate"], {"language": "de", "task": "translate"}),
    ],
    ids=["detected", "timestamps", "language", "translate"],
)
def test_a_short_recording_gives_the_tokens_of_transformers(
    whisper, model, transcribe, flags, options
):
    for seed in range(3):
        sound = babble(SECONDS - 0.01, seed=seed)
        expected = tokens_of(reference(whisper, sound, **{"task": "transcribe"} | options))
        assert expected
        assert transcribe(model, sound, "--keep-repetition", *flags)["tokens"] == expected


@pytest.mark.parametrize("seconds", [2.3, 5, 9.1])
def test_a_long_recording_gives_the_segments_of_transformers(whisper, model, transcribe, seconds):
    sound = babble(seconds)
    # The first window sets the floor of the features for the quieter ones.
    sound[16000:] /= 10
    expected = reference(whisper, sound, task="transcribe", return_timestamps=True)
    actual = transcribe(model, sound, "--keep-repetition")
    assert actual["tokens"] == tokens_of(expected)
    times = np.minimum([[float(each["start"]), float(each["end"])] for each in expected], seconds)
    assert len(actual["segments"]) > 1
    for segment in actual["segments"]:
        assert np.abs(times - [segment["start"], segment["end"]]).max(1).min() < 1e-6


def test_a_model_of_english_alone(tmp_path, transcribe):
    folder = write_whisper(tmp_path / "english")
    edit_generation(folder, ["lang_to_id", "task_to_id"], is_multilingual=False)
    model, sound = programs.convert(folder, tmp_path / "m.rtm", *FLOAT), babble(1.99)
    for flags, timestamps in [([], False), (["--timestamps", "--language", "English"], True)]:
        actual = transcribe(model, sound, "--keep-repetition", *flags)
        assert actual["tokens"] == tokens_of(reference(folder, sound, return_timestamps=timestamps))
        assert actual["language"] == "en"
    file = save(tmp_path / "a.wav", sound)
    assert "only English, not 'de'" in refusal(model, file, "--language", "de")
    assert "cannot translate" in refusal(model, file, "--translate")


@pytest.mark.parametrize(
    "changes",
    [
        {"language": "french", "task": "translate"},
        {"forced_decoder_ids": [[1, IDS["<|fr|>"]], [2, IDS["<|translate|>"]]]},
        {"language": "fr", "task": "translate", "drop": ["lang_to_id", "no_timestamps_token_id"]},
    ],
    ids=["named", "forced", "outdated"],
)
def test_a_fine_tuned_model_keeps_its_language_and_task(model, transcribe, tmp_path, changes):
    folder = edit_generation(write_whisper(tmp_path / "tuned"), **changes)
    tuned, sound = programs.convert(folder, tmp_path / "m.rtm", *FLOAT), babble(1)
    expected = transcribe(model, sound, "--language", "fr", "--translate")
    actual = transcribe(tuned, sound)
    assert (actual["language"], actual["tokens"]) == ("fr", expected["tokens"])


def test_a_language_is_a_code_or_a_name(model, transcribe, tmp_path):
    for typed in ("DE", "german", "German", "de-AT", "<|de|>"):
        assert transcribe(model, babble(0.5), "--language", typed)["language"] == "de"
    file = save(tmp_path / "a.wav", babble(0.5))
    for typed in ("Klingon", "ja"):
        assert f"no language '{typed}'" in refusal(model, file, "--language", typed)


def test_silence_gives_no_text_and_takes_its_time(model, transcribe):
    dither = np.random.default_rng(0).integers(-1, 2, 100_000) / 32768
    for sound in (np.zeros(1), np.zeros(16000), np.full(100_000, 0.1), dither):
        actual = transcribe(model, sound)
        assert (actual["text"], actual["language"], actual["segments"]) == ("", None, [])
    alone = transcribe(model, babble(5))
    late = transcribe(model, np.concatenate([np.zeros(2 * SECONDS * 16000), babble(5)]))
    assert late["tokens"] == alone["tokens"]
    assert late["segments"][0]["end"] == pytest.approx(alone["segments"][0]["end"] + 2 * SECONDS)


def test_a_window_without_speech_is_skipped(tmp_path, transcribe):
    folder = write_whisper(tmp_path / "deaf", nospeech=20)
    model, sound = programs.convert(folder, tmp_path / "m.rtm", *FLOAT), babble(1.99)
    thresholds = {"no_speech_threshold": 0.6, "logprob_threshold": -1.0, "temperature": 0.0}
    assert reference(folder, sound, language="en", **thresholds) == []
    assert transcribe(model, sound)["tokens"] == []
    assert transcribe(model, sound, "--no-speech-threshold", 1)["tokens"] != []


def test_hiss_is_skipped_though_the_model_is_sure_of_its_words(tmp_path, transcribe):
    folder = edit_generation(write_whisper(tmp_path / "sure", nospeech=60, startoflm=30))
    edit_generation(folder, suppress_tokens=[IDS["<|nospeech|>"]])
    model = programs.convert(folder, tmp_path / "m.rtm", *FLOAT)
    hiss = np.random.default_rng(0).normal(0, 0.01, 16000)
    assert transcribe(model, babble(1), "--keep-repetition")["tokens"] != []
    assert transcribe(model, hiss, "--keep-repetition")["tokens"] == []
    # All that it says is a loop.
    assert transcribe(model, babble(1))["tokens"] == []


def test_a_bump_in_a_quiet_room_gives_no_text_and_no_language(converted, transcribe):
    model = converted(models.hub_folder("openai/whisper-tiny"), *FLOAT)
    room = np.random.default_rng(0).normal(0, 0.001, 31 * 16000)
    room[70_000:71_500] *= 7
    spoken = speech.speak("Good morning, how are you today?", "en-us", 140)
    actual = transcribe(model, np.concatenate([room, spoken]))
    assert actual["language"] == "en"
    assert min(segment["start"] for segment in actual["segments"]) >= 30


def test_endless_repetition_is_cut(tmp_path, transcribe):
    folder = write_whisper(tmp_path / "stuck", endoftext=-30, times=-30)
    tensors = load_file(folder / "model.safetensors")
    tensors["model.decoder.embed_positions.weight"][:] = 0
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    model = programs.convert(folder, tmp_path / "m.rtm", *FLOAT)
    whole = transcribe(model, babble(1), "--keep-repetition")["tokens"]
    assert len(whole) == CONTEXT - 4
    cut = transcribe(model, babble(1))["tokens"]
    assert 0 < len(cut) < len(whole) and whole[: len(cut)] == cut
    periods = range(1, len(cut) + 1)
    assert any(whole[len(cut) :] == whole[len(cut) - period : -period] for period in periods)


def test_a_setting_that_is_nested_deeply_is_refused(tmp_path):
    depth = 100_000
    filler = "x" * (2 * depth - 2)
    folder = edit_generation(write_whisper(tmp_path / "deep"), no_timestamps_token_id=filler)
    model = programs.convert(folder, tmp_path / "m.rtm", *FLOAT)
    nested = b"[" * depth + b"]" * depth
    model.write_bytes(model.read_bytes().replace(f'"{filler}"'.encode(), nested))
    assert "notimestamps" in refusal(model, save(tmp_path / "a.wav", babble(1)), "--skip-hash")


def test_subtitles(model, transcribe, tmp_path):
    sound = np.concatenate([np.zeros(62 * 16000), babble(5)])
    segments = transcribe(model, sound)["segments"]
    times = [[f"00:01:{each[key] - 60:06.3f}" for key in ("start", "end")] for each in segments]
    file = save(tmp_path / "a.wav", sound)

    def printed(*flags):
        return programs.call("rt", "transcribe", model, file, *flags)

    cues = [cue.split("\n") for cue in printed("--format", "SRT").split("\n\n")[:-1]]
    assert [cue[:2] for cue in cues] == [
        [str(index + 1), " --> ".join(pair).replace(".", ",")] for index, pair in enumerate(times)
    ]
    texts = [text for _, _, text in cues]
    assert printed().split("\n")[:-1] == texts
    header, *cues = printed("--format", "vtt").split("\n\n")[:-1]
    assert header == "WEBVTT"
    assert [cue.split("\n")[0] for cue in cues] == [" --> ".join(pair) for pair in times]
    assert not any(re.search("[<>]", cue.split("\n")[1]) for cue in cues)
    assert printed("--timestamps").startswith(f"[{' --> '.join(times[0])}] {texts[0]}\n")


def in_c(model, sound, rate, piece, segments=1000):
    channels = sound.shape[1] if sound.ndim > 1 else 1
    command = [
        programs.path("transcribe_in_c"),
        model,
        *map(str, [rate, channels, piece, segments]),
    ]
    return subprocess.check_output(command, input=sound.astype(np.float32).tobytes())


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_the_pieces_of_a_stream_make_no_difference(model, transcribe, rate):
    sound = babble(5, rate)[:, None] * [1.5, 0, 1.5]
    whole = in_c(model, sound, rate, 0).decode()
    expected = transcribe(model, sound, "--isa", "scalar", "--threads", 2, rate=rate)
    last = ["whole", len(expected["segments"]), *expected["tokens"]]
    assert whole.splitlines()[-1].split() == [str(word) for word in last]
    for piece in (1, 1001, 100_000):
        assert in_c(model, sound, rate, piece).decode() == whole


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100, 192000])
def test_resampling_keeps_the_sound_and_drops_what_would_alias(rate):
    sound = babble(1, rate)
    if rate > 24000:
        sound = sound + 0.3 * np.sin(2 * np.pi * 10000 / rate * np.arange(rate)) * np.hanning(rate)
    stereo = sound[:, None] * [0.5, 1.5]
    whole = in_c("-", stereo, rate, 0)
    np.testing.assert_allclose(np.frombuffer(whole, np.float32), babble(1), 0, 2e-4)
    assert in_c("-", stereo, rate, 777) == whole


@pytest.mark.parametrize("piece", [0, 5000])
def test_cancelling_gives_what_there_is(model, piece):
    *segments, whole = in_c(model, babble(9), 16000, piece).decode().splitlines()
    assert len(segments) > 2
    *first, cut = in_c(model, babble(9), 16000, piece, 2).decode().splitlines()
    assert (first, cut.split()[:2]) == (segments[:2], ["cancelled", "2"])
    assert cut.split()[2:] == whole.split()[2 : len(cut.split())]
    assert in_c(model, babble(9), 16000, piece, 0) == b"cancelled 0\n"


def test_memory_does_not_grow_with_the_recording(model, tmp_path):
    def peak(seconds):
        file = save(tmp_path / "a.wav", np.tile(babble(10), seconds // 10))
        command = ["time", "--format", "%M", str(programs.path("rt")), "transcribe", model, file]
        return int(programs.succeeded(programs.capture(list(map(str, command)))).stderr)

    # In KiB. The longer one has 19 MB of floats.
    assert peak(300) < peak(10) + 1024


def test_another_kind_of_model_is_refused(tmp_path):
    model = programs.convert(write_tiny_decoder(tmp_path), tmp_path / "m.rtm", *FLOAT)
    assert "cannot transcribe" in refusal(model, save(tmp_path / "a.wav", babble(1)))
