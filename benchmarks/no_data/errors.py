"""How far outputs are from the source model's, in the terms that its user would choose.

Each function takes, for each sample, the converted model's outputs and then the source model's.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.smollm import log_softmax

Results = Sequence[Sequence[NDArray[Any]]]

# In wav2vec2's vocabulary.
BLANK = 0
SPACE = 4


def joined(results: Results, output: int) -> NDArray[Any]:
    """The rows of all samples."""
    tensors = [outputs[output] for outputs in results]
    return np.concatenate([tensor.reshape(-1, tensor.shape[-1]) for tensor in tensors])


def relative_rms(actual: Results, expected: Results) -> float:
    """Of the worst output, over its standard deviation."""
    pairs = [(joined(actual, i), joined(expected, i)) for i in range(len(expected[0]))]
    return max(float(np.sqrt(np.mean((a - e) ** 2)) / e.std()) for a, e in pairs)


def landmark_distance(numbers: int, actual: Results, expected: Results) -> float:
    """In pixels, on average. Each landmark has that many numbers, of which x and y come first."""
    difference = (joined(actual, 0) - joined(expected, 0)).reshape(-1, numbers)
    return float(np.linalg.norm(difference[:, :2], axis=1).mean())


def divergence(actual: Results, expected: Results) -> float:
    """The mean KL divergence of a row of logits."""
    ours, theirs = log_softmax(joined(actual, 0)), log_softmax(joined(expected, 0))
    return float((np.exp(theirs) * (theirs - ours)).sum(-1).mean())


def words_of(logits: NDArray[Any]) -> list[bytes]:
    """By greedy CTC decoding."""
    best = logits[0].argmax(-1)
    letters = best[(np.diff(best, prepend=-1) != 0) & (best != BLANK)]
    return [word for word in bytes(letters.tolist()).split(bytes([SPACE])) if word]


def edit_distance(a: Sequence[bytes], b: Sequence[bytes]) -> int:
    row = list(range(len(b) + 1))
    for i, word in enumerate(a, 1):
        above, row = row, [i]
        for j, other in enumerate(b):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def changed_words(actual: Results, expected: Results) -> float:
    """As a share of the source model's."""
    pairs = [(words_of(a[0]), words_of(e[0])) for a, e in zip(actual, expected, strict=True)]
    return sum(edit_distance(*pair) for pair in pairs) / sum(len(words) for _, words in pairs)
