"""Compares a quantized model's outputs with float's, in the terms that its user would."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# An array for each output of a model, with the samples along an extra first axis.
Outputs = Sequence[NDArray[Any]]
Boxes = NDArray[np.float32]

SPEECH_THRESHOLD = 0.5
FACE_THRESHOLD = 0.7
OBJECT_THRESHOLD = 0.7
SUPPRESSION_OVERLAP = 0.3
MATCH_OVERLAP = 0.5
# In wav2vec2's vocabulary.
BLANK = 0
SPACE = 4


@dataclass(frozen=True)
class Score:
    """Of float's `total` decisions, the quantized model makes `kept` too, if only in part."""

    kept: float
    total: int

    @property
    def share(self) -> float:
        return self.kept / self.total if self.total else float("nan")


Scorer = Callable[[Outputs, Outputs], Score]


def count_equal(actual: NDArray[Any], expected: NDArray[Any]) -> Score:
    return Score(int(np.sum(actual == expected)), expected.size)


def top_classes(actual: Outputs, expected: Outputs) -> Score:
    return count_equal(actual[0].argmax(-1), expected[0].argmax(-1))


def no_decisions(_actual: Outputs, _expected: Outputs) -> Score:
    """For random weights, whose errors say nothing of a trained model's."""
    return Score(0, 0)


def speech_decisions(actual: Outputs, expected: Outputs) -> Score:
    return count_equal(actual[0] > SPEECH_THRESHOLD, expected[0] > SPEECH_THRESHOLD)


def embeddings(actual: Outputs, expected: Outputs) -> Score:
    """Each text counts by the cosine between its two embeddings, the means over its tokens."""
    ours, theirs = (states[0].mean(-2, dtype=np.float64) for states in (actual, expected))
    lengths = np.linalg.norm(ours, axis=-1) * np.linalg.norm(theirs, axis=-1)
    return Score(float(np.sum((ours * theirs).sum(-1) / lengths)), lengths.size)


def confident_boxes(actual: Outputs, expected: Outputs) -> Score:
    """Before non-maximum suppression, where a face has several boxes that each count."""
    wanted = expected[0][..., 1] > FACE_THRESHOLD
    return Score(int(np.sum(actual[0][..., 1][wanted] > FACE_THRESHOLD)), int(np.sum(wanted)))


def overlaps(box: Boxes, others: Boxes) -> Boxes:
    """Intersection over union. A box is its left, top, right and bottom."""

    def area(low: Boxes, high: Boxes) -> Boxes:
        return np.asarray(np.maximum(high - low, 0).prod(-1))

    shared = area(np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:]))
    union = area(box[:2], box[2:]) + area(others[:, :2], others[:, 2:]) - shared
    return np.asarray(shared / np.maximum(union, 1e-12))


def faces(scores: NDArray[np.float32], boxes: Boxes) -> Boxes:
    """The confident boxes of one photo, after non-maximum suppression."""
    confidence = scores[0, :, 1]
    chosen: list[int] = []
    for index in np.argsort(-confidence, kind="stable")[: np.sum(confidence > FACE_THRESHOLD)]:
        if not np.any(overlaps(boxes[0, index], boxes[0, chosen]) > SUPPRESSION_OVERLAP):
            chosen.append(int(index))
    return boxes[0, chosen]


def matches(actual: Iterable[Boxes], expected: Iterable[Boxes]) -> Score:
    """From each photo's boxes. One of the quantized model stands for at most one of float's."""
    kept = total = 0
    for found, wanted in zip(actual, expected, strict=True):
        total += len(wanted)
        for box in wanted:
            overlap = overlaps(box, found)
            if np.any(overlap >= MATCH_OVERLAP):
                found = np.delete(found, overlap.argmax(), axis=0)
                kept += 1
    return Score(kept, total)


def detections(actual: Outputs, expected: Outputs) -> Score:
    return matches(map(faces, *actual), map(faces, *expected))


def objects(logits: NDArray[np.float32], boxes: Boxes) -> Boxes:
    """DETR's confident boxes of one photo. Its last class stands for no object.

    Each class is shifted to a place of its own, so that boxes of different classes never overlap.
    """
    odds = np.exp(logits[0] - logits[0].max(-1, keepdims=True))
    probabilities = (odds / odds.sum(-1, keepdims=True))[:, :-1]
    centres, sizes = np.split(boxes[0], 2, axis=-1)
    centres = centres + 2 * probabilities.argmax(-1, keepdims=True)
    corners = np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)
    return np.asarray(corners[probabilities.max(-1) > OBJECT_THRESHOLD], np.float32)


def detr_objects(actual: Outputs, expected: Outputs) -> Score:
    return matches(map(objects, *actual), map(objects, *expected))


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


def transcripts(actual: Iterable[NDArray[Any]], expected: Iterable[NDArray[Any]]) -> Score:
    """From each clip's logits. A word that is changed, dropped or added counts as one lost."""
    pairs = list(zip(map(words_of, actual), map(words_of, expected), strict=True))
    total = sum(len(wanted) for _, wanted in pairs)
    return Score(total - sum(edit_distance(*pair) for pair in pairs), total)


def words(actual: Outputs, expected: Outputs) -> Score:
    return transcripts(actual[0], expected[0])
