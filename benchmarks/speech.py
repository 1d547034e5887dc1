"""Times Whisper beside CTranslate2 and Piper beside ONNX Runtime on one thread, and prints tables.

A time of Whisper is the mean over five clips of LibriVox, from samples to text, with greedy
decoding. A second table has the size of each file, and the peak of private memory on long sound.
"""

import argparse
import contextlib
import json
import math
import multiprocessing
import re
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import entrants, models, programs, results, turns
from benchmarks.accuracy import scores
from benchmarks.entrants import Entrant
from benchmarks.no_data import sources
from benchmarks.programs import Tensors
from benchmarks.report import cpu_name, print_markdown
from benchmarks.results import LIBRT, Heading, Measurement, Result
from benchmarks.runtimes import CTranslate2, OnnxRuntime
from benchmarks.turns import Sample
from benchmarks.zoo import varying

RATE = 16000
WHISPERS = ("whisper-tiny", "whisper-base")
CHANGED_WORDS = "{:.1%} of words changed"
HEADINGS = {
    "whisper-tiny": Heading("Whisper tiny, a clip", CHANGED_WORDS),
    "whisper-base": Heading("Whisper base, a clip", CHANGED_WORDS),
    "piper": Heading("Piper, a sentence", "{:.1f} dB SNR"),
}


def piper(_data: Path | None) -> list[Entrant]:
    """The time is that of the first sentence, and the SNR that of all six."""
    source = varying.piper()
    file = entrants.converted("piper", source, *varying.PIPER_FLAGS.split())
    names = ("input", "input_lengths", "scales")
    samples = [dict(zip(names, each, strict=True)) for each in varying.piper_sentences(Path())]

    def snr() -> float:
        run = OnnxRuntime.runner(source)
        expected = [list(run(sample).values()) for sample in samples]
        actual = [programs.run(file, sample) for sample in samples]
        return -20 * math.log10(varying.waveform_error(actual, expected))

    return [
        Entrant(
            LIBRT,
            "no data",
            lambda threads: contextlib.nullcontext(turns.librt_turn(file, samples[0], threads)),
            lambda: entrants.cached_score(file.with_suffix(".score"), snr),
        ),
        entrants.peer(OnnxRuntime, "float", lambda: source, samples[0], lambda: math.nan),
    ]


def whisper_folder(name: str) -> Path:
    return models.hub_folder(f"openai/{name}")


def librt_whisper(name: str) -> Path:
    return entrants.converted(name, whisper_folder(name))


def ctranslate2_whisper(name: str) -> Path:
    """The folder that CTranslate2's own converter writes. It is made once for each release."""

    def convert(folder: Path) -> None:
        from ctranslate2.converters import TransformersConverter

        files = ["tokenizer.json", "preprocessor_config.json"]
        converter = TransformersConverter(str(whisper_folder(name)), copy_files=files)
        converter.convert(str(folder), quantization="int8")

    return models.cached(f"speech/{name} {CTranslate2.release()}".replace(" ", "_"), convert)


def float_transcripts(name: str) -> list[str]:
    """Of the clips, from transformers."""

    def transcribe(path: Path) -> None:
        from transformers import WhisperForConditionalGeneration, WhisperProcessor

        processor = WhisperProcessor.from_pretrained(whisper_folder(name))
        model = WhisperForConditionalGeneration.from_pretrained(whisper_folder(name))
        features = processor(sources.recorded_speech(), sampling_rate=RATE, return_tensors="pt")
        ids = model.generate(**features, language="en", task="transcribe", num_beams=1)
        path.write_text(json.dumps(processor.batch_decode(ids, skip_special_tokens=True)))

    return list(json.loads(models.cached(f"speech/{name}.json", transcribe).read_text()))


def changed_words(actual: Sequence[str], expected: Sequence[str]) -> float:
    """As a share of the expected ones. Letter case and punctuation do not count."""

    def words(text: str) -> list[bytes]:
        return [word.encode() for word in re.findall(r"[\w']+", text.lower())]

    pairs = [(words(a), words(e)) for a, e in zip(actual, expected, strict=True)]
    return sum(scores.edit_distance(a, e) for a, e in pairs) / sum(len(e) for _, e in pairs)


def peak_private_bytes(pid: int, is_running: Callable[[], bool]) -> int:
    """Follows a child process until it ends."""
    peak = 0
    while is_running():
        status = Path(f"/proc/{pid}/status").read_text()
        peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
        time.sleep(0.02)
    return 1024 * peak


def transcribing(sound: Path, threads: int = 1) -> list[programs.Argument]:
    """What follows the model in `rt transcribe`."""
    return [sound, "--language", "en", "--threads", threads, "--json"]


def transcribe(file: Path, sound: Path, threads: int) -> dict[str, Any]:
    """What `rt transcribe` reports. The rest of the program's time counts as loading."""
    start = time.perf_counter()
    report = json.loads(programs.call("rt", "transcribe", file, *transcribing(sound, threads)))
    return {**report, "load_ms": 1000 * (time.perf_counter() - start) - report["run_ms"]}


def peak_of_transcribing(file: Path, sound: Path) -> int:
    command = list(map(str, [programs.path("rt"), "transcribe", file, *transcribing(sound)]))
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    peak = peak_private_bytes(process.pid, lambda: process.poll() is None)
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} gave {process.returncode}")
    return peak


def whisper(name: str, _data: Path | None) -> list[Entrant]:
    file = librt_whisper(name)
    sounds: Tensors = {str(i): sound for i, sound in enumerate(sources.recorded_speech())}
    clips = sorted(sources.RECORDINGS.glob("*.wav"))
    private_bytes = peak_of_transcribing(file, clips[0])

    def reports(threads: int) -> list[dict[str, Any]]:
        return [transcribe(file, clip, threads) for clip in clips]

    def turn(threads: int) -> Sample:
        each = reports(threads)
        return Sample(
            statistics.mean(report["run_ms"] for report in each),
            statistics.median(report["load_ms"] for report in each),
            private_bytes,
        )

    def our_score() -> float:
        return changed_words([report["text"] for report in reports(1)], float_transcripts(name))

    def their_score() -> float:
        def score() -> float:
            texts = CTranslate2.runner(folder)(sounds)["texts"]
            return changed_words(texts.tolist(), float_transcripts(name))

        folder = ctranslate2_whisper(name)
        return entrants.cached_score(folder / "score", score)

    return [
        Entrant(
            LIBRT,
            "no data",
            lambda threads: contextlib.nullcontext(partial(turn, threads)),
            lambda: entrants.cached_score(file.with_suffix(".score"), our_score),
        ),
        entrants.peer(CTranslate2, "int8", partial(ctranslate2_whisper, name), sounds, their_score),
    ]


FIELDS: dict[str, Callable[[Path | None], list[Entrant]]] = {
    **{name: partial(whisper, name) for name in WHISPERS},
    "piper": piper,
}


def long_sound(minutes: int) -> sources.Sound:
    """The clips, again and again."""
    return np.resize(np.concatenate(sources.recorded_speech()), minutes * 60 * RATE)


def librt_peak(name: str, minutes: int) -> float:
    with tempfile.NamedTemporaryFile(suffix=".wav") as sound:
        with wave.open(sound.name, "wb") as writer:
            writer.setparams((1, 2, RATE, 0, "NONE", ""))
            writer.writeframes((32768 * long_sound(minutes)).astype("<i2").tobytes())
        return peak_of_transcribing(librt_whisper(name), Path(sound.name))


def transcribe_in_peer(folder: Path, minutes: int, pipe: Connection) -> None:
    """Sends what Python and the libraries take, which does not count."""
    runtime = CTranslate2()
    pipe.send(turns.private_bytes())
    runtime.load(folder, threads=1)
    runtime.run({"sound": long_sound(minutes)})


def ctranslate2_peak(name: str, minutes: int) -> float:
    folder = ctranslate2_whisper(name)

    def measure() -> float:
        ours, theirs = multiprocessing.Pipe()
        arguments = (folder, minutes, theirs)
        process = multiprocessing.get_context("spawn").Process(
            target=transcribe_in_peer, args=arguments
        )
        process.start()
        assert process.pid is not None
        peak = peak_private_bytes(process.pid, process.is_alive)
        if process.exitcode != 0:
            raise RuntimeError(f"{CTranslate2.name} failed on {folder}")
        return float(peak - ours.recv())

    return entrants.cached_score(folder / f"peak_{minutes}", measure)


def memory_table(names: Sequence[str], lengths: Sequence[int]) -> list[list[str]]:
    rows = [["model", "runtime", "file MB", *(f"private MB, {n} min" for n in lengths)]]
    for name in names:
        for runtime, file, peak in (
            (LIBRT, librt_whisper(name), librt_peak),
            (CTranslate2.name, ctranslate2_whisper(name) / "model.bin", ctranslate2_peak),
        ):
            sizes = [file.stat().st_size, *(peak(name, minutes) for minutes in lengths)]
            rows.append([name, runtime, *(f"{size / 1e6:.1f}" for size in sizes)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speech", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=FIELDS, default=list(FIELDS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--minutes", nargs="*", type=int, default=[1, 5], help="the lengths of the long sounds"
    )
    options = parser.parse_args()
    if min([options.rounds, *options.minutes]) < 1:
        parser.error("--rounds and --minutes must be at least 1")

    measurement = Measurement([cpu_name(), OnnxRuntime.release(), CTranslate2.release()], [1])
    with contextlib.redirect_stdout(sys.stderr):
        for name in options.models:
            print(f"Preparing and timing {name}")
            field = FIELDS[name](None)
            samples = turns.take_turns((entrant.start(1) for entrant in field), options.rounds)
            measurement.results[name] = [
                Result.of(entrant.runtime, entrant.setting, [sample], entrant.accuracy())
                for entrant, sample in zip(field, samples, strict=True)
            ]
        memory = memory_table([n for n in options.models if n in WHISPERS], options.minutes)

    print("\n" + "; ".join(measurement.machine) + "\n")
    print_markdown(results.table(measurement, HEADINGS))
    if len(memory) > 1:
        print()
        print_markdown(memory)


if __name__ == "__main__":
    main()
