"""How far outputs are from the source model's, in the terms that its user would choose.

Each function takes, for each sample, the converted model's outputs and then the source model's.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.accuracy import scores
from benchmarks.smollm import log_softmax

Results = Sequence[Sequence[NDArray[Any]]]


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


def changed_words(actual: Results, expected: Results) -> float:
    """As a share of the source model's."""
    return 1 - scores.transcripts((a[0] for a in actual), (e[0] for e in expected)).share
