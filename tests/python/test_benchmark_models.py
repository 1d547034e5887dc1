"""The benchmark's own YOLO11n, and its scores for detectors and speech."""

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.accuracy import scores, tasks
from benchmarks.accuracy.scores import Score
from benchmarks.results import Result
from benchmarks.turns import Sample
from benchmarks.yolo import BINS, Decoder, Yolo11n


def test_yolo11n_has_its_published_size():
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        model = Yolo11n(640).eval()
        output = model(torch.zeros(1, 3, 640, 640))
    assert output.shape == (1, 84, 8400)
    # Its makers count the bins as parameters, and leave attention out of their 6.5 GFLOPs.
    assert sum(weights.numel() for weights in model.parameters()) + BINS == 2_624_080
    flops = counter.get_flop_counts()["Global"][torch.ops.aten.convolution]
    assert flops == pytest.approx(6.5e9, abs=0.05e9)


def test_yolo_boxes_are_centres_and_sizes_in_pixels():
    logits = torch.zeros(1, 144, 16 + 4 + 1)
    for side, cells in enumerate((1, 2, 3, 6)):
        logits[0, side * BINS + cells] = 100
    # The second cell of stride 16 has its centre at (24, 8), and so the box is 8..72 by -24..104.
    assert Decoder(32)(logits)[0, :5, 17].tolist() == pytest.approx([40, 40, 64, 128, 0.5])


def queries(*rows):
    """DETR's outputs for one photo, from rows of class, probability and centre."""
    probabilities = np.full((len(rows), 3), 1e-6)
    for shares, (label, probability, _) in zip(probabilities, rows, strict=True):
        shares[-1] = 1 - probability
        shares[label] = probability
    boxes = np.array([[centre, 0.5, 0.1, 0.1] for *_, centre in rows])
    return [np.log(probabilities)[None, None], boxes[None, None]]


def test_an_object_keeps_its_class_its_confidence_and_its_place():
    expected = queries((0, 0.9, 0.1), (0, 0.9, 0.3), (1, 0.9, 0.5), (1, 0.9, 0.7), (2, 0.9, 0.9))
    # The first is found by another query. The others change class, fade, move, or are no object.
    actual = queries((1, 0.9, 0.3), (0, 0.8, 0.11), (1, 0.6, 0.5), (1, 0.9, 0.75), (2, 0.9, 0.9))
    assert scores.detr_objects(actual, expected) == Score(kept=1, total=4)
    assert scores.detr_objects(queries((2, 0.9, 0.1)), expected) == Score(kept=0, total=4)


def frames(text):
    """The logits of one clip, with a frame for each letter. A dot is the blank."""
    return [np.eye(8)[[".123 abc".index(letter) for letter in text]][None, None]]


def test_words_are_decoded_and_then_aligned():
    expected = frames("aab c.c ba a")
    assert scores.words(frames(".abb  cc.c b.a a"), expected) == Score(kept=4, total=4)
    assert scores.words(frames("cc ba a"), expected) == Score(kept=2, total=4)


def test_random_weights_get_no_score():
    share = scores.no_decisions([], []).share
    assert Result.of("librt", "static", [Sample(1, 1, 1)], share).accuracy is None
    assert Result.of("librt", "static", [Sample(1, 1, 1)], 0.0).accuracy == 0


def test_a_few_photos_come_from_all_over_the_set():
    assert tasks.spread(range(63), 32) == list(range(0, 63, 2))
    assert tasks.spread(range(5), None) == list(range(5))
