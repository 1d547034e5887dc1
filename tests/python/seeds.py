"""Keeps the small files that the tests make, as seeds for the fuzzers in tests/fuzz."""

import hashlib
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "build" / "seeds"
MAX_BYTES = 64 * 1024
FUZZERS = {
    ".rtm": "runtime",
    ".onnx": "onnx",
    ".tflite": "tflite",
    ".pt2": "pt2",
    ".mlir": "stablehlo",
}


def keep(fuzzer, content):
    if len(content) > MAX_BYTES:
        return
    seed = FOLDER / fuzzer / hashlib.sha1(content).hexdigest()
    seed.parent.mkdir(parents=True, exist_ok=True)
    seed.write_bytes(content)


def keep_files(arguments):
    """Of the arguments to a program, those that are small files of a kind that has a fuzzer."""
    for path in map(Path, map(str, arguments)):
        if path.suffix in FUZZERS and path.is_file() and path.stat().st_size <= MAX_BYTES:
            keep(FUZZERS[path.suffix], path.read_bytes())
