"""Encoder against transformers."""

import numpy as np
import pytest

from tests.python.tiny_encoder import tiny_tokenizer, write_tiny_encoder

TEXT = "The réd fox, 東 runs."


@pytest.fixture
def make(rt, tmp_path):
    """Gives an Encoder, and a function from texts to the first output of its source."""

    def encoder_and_source(head="", **settings):
        model = write_tiny_encoder(tmp_path, head, **settings)
        encoder = rt.Encoder(rt.convert(tmp_path, quantize="none"))
        return encoder, lambda *texts: model(**tiny_tokenizer()(*texts, return_tensors="pt"))[0][0]

    return encoder_and_source


def test_embeddings(rt, make):
    encoder, source = make()
    assert (encoder.task, encoder.max_tokens) == ("embed", 40)
    np.testing.assert_allclose(encoder.embed(TEXT), source(TEXT).mean(0), atol=1e-4)
    assert encoder.embed([]).shape == (0, 32)
    with pytest.warns(rt.TruncationWarning, match="text 1"):
        assert encoder.embed(iter([TEXT, TEXT * 9])).shape == (2, 32)
    assert encoder.rerank(TEXT, ["den", TEXT])[0] == rt.RankedText(1, pytest.approx(1), TEXT)
    with pytest.raises(rt.ArgumentError, match="made to embed"):
        encoder.classify(TEXT)
    with pytest.raises(rt.ArgumentError, match="must be a str"):
        encoder.embed([None])


def test_classes(make):
    encoder, source = make("ForSequenceClassification", id2label={0: "no", 1: "yes"})
    for texts in ([TEXT], [TEXT, "den"]):
        expected = dict(zip(["no", "yes"], source(*texts).softmax(0).tolist(), strict=True))
        scores = {x.label: x.score for x in encoder.classify(*texts)}
        assert scores == pytest.approx(expected, abs=1e-4)


def test_places_count_characters(make):
    encoder, _ = make("ForTokenClassification", id2label={0: "S-WORD"})
    assert [x.text for x in encoder.find_entities(TEXT)] == [
        "The",
        "réd",
        "fox",
        ",",
        "東",
        "runs",
        ".",
    ]
    encoder, _ = make("ForQuestionAnswering")
    places = {(x.text, x.start, x.end) for x in encoder.answer("who", "東 fox", top=9)}
    assert places == {("東", 0, 1), ("fox", 2, 5), ("東 fox", 0, 5)}


def test_masks(make):
    encoder, source = make("ForMaskedLM")
    (tokens,) = encoder.fill_masks("the [MASK]", top=2)
    assert [x.index for x in tokens] == source("the [MASK]")[2].topk(2).indices.tolist()
