"""Compares a quantized model's outputs with float's, in the terms that its user would."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# An array for each output of a model, with the samples along an extra first axis.
Outputs = Sequence[NDArray[Any]]
Boxes = NDArray[np.float32]

SPEECH_THRESHOLD = 0.5
FACE_THRESHOLD = 0.7
SUPPRESSION_OVERLAP = 0.3
MATCH_OVERLAP = 0.5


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


def detections(actual: Outputs, expected: Outputs) -> Score:
    """Each detection of the quantized model stands for at most one of float's."""
    kept = total = 0
    for found, wanted in zip(map(faces, *actual), map(faces, *expected), strict=True):
        total += len(wanted)
        for box in wanted:
            overlap = overlaps(box, found)
            if np.any(overlap >= MATCH_OVERLAP):
                found = np.delete(found, overlap.argmax(), axis=0)
                kept += 1
    return Score(kept, total)
