"""Sizes that are harmless on the desktop can wrap around where size_t has 32 bits."""

import shutil

import numpy as np

from tests.cross.machines import ARMV7

LARGE = [1 << 14, 1 << 16, 1 << 28, 1 << 30, (1 << 31) - 1, 1 << 31, (1 << 32) - 1]
COPIES = 16


def test_a_file_beyond_the_address_space_is_refused(examples, tmp_path):
    model = tmp_path / "model.rtm"
    shutil.copy(examples[0] / "model.rtm", model)
    with model.open("r+b") as file:
        file.truncate((1 << 32) + model.stat().st_size)
    result = ARMV7.attempt("rt", "inspect", model)
    assert result.returncode == 1
    assert "it is too large" in result.stderr


def test_large_numbers_in_a_file_crash_nothing(examples, tmp_path):
    random = np.random.default_rng(0)
    for example in examples:
        words = np.fromfile(example / "model.rtm", np.uint32)
        # Sizes, offsets and attributes are small numbers, and the upper halves of some are zero.
        for position in random.permutation(np.flatnonzero(words < 256))[:COPIES]:
            copy = shutil.copytree(example, tmp_path / f"{example.name}_{position}")
            damaged = words.copy()
            damaged[position] = random.choice(LARGE)
            damaged.tofile(copy / "model.rtm")

    copies = sorted(tmp_path.iterdir())
    verdicts = [line.split()[0] for line in ARMV7.call("replay_examples", *copies).splitlines()]
    assert len(verdicts) == len(copies) * len(ARMV7.sets)
    assert {"same", "refused"} <= set(verdicts)
