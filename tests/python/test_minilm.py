"""The MiniLM sentence encoder, in float and with dynamic quantization."""

import csv

import checks
import numpy as np
import pytest
from tokenizers import Tokenizer

from benchmarks import models, programs

MODES = ["none", "dynamic"]


@pytest.fixture
def minilm(converted):
    flags = (*models.MINILM_FLAGS, "--tokenizer", models.minilm("tokenizer.json"))
    return lambda mode: converted(models.minilm(), "--quantize", mode, *flags)


def random_inputs(tokens, padding=0):
    inputs = models.minilm_inputs(np.random.default_rng(0).integers(1000, 30000, tokens).tolist())
    inputs["attention_mask"][:, tokens - padding :] = 0
    return inputs


def embedding(states):
    mean = states[0].mean(0)
    return mean / np.linalg.norm(mean)


def test_float_matches_onnxruntime(minilm):
    samples = [*map(random_inputs, (1, 7, 16, 129, 256)), random_inputs(40, padding=13)]
    checks.assert_matches_reference(minilm("none"), models.minilm(), samples)


def test_int8_embeddings_stay_close_to_float(data, minilm):
    tokenizer = Tokenizer.from_file(str(models.minilm("tokenizer.json")))
    tokenizer.no_padding()
    with (data / "text/stsb-dev.csv").open(encoding="utf-8", newline="") as file:
        encodings = [tokenizer.encode(row[0]) for row in list(csv.reader(file))[::10]]
    samples = [models.minilm_inputs(encoding.ids) for encoding in encodings]

    expected = map(embedding, checks.reference_outputs(models.minilm(), samples))
    actual = map(embedding, checks.librt_outputs(minilm("dynamic"), samples))
    cosine = np.mean([a @ b for a, b in zip(actual, expected, strict=True)])
    print(f"mean cosine {cosine:.4f} over {len(samples)} sentences")
    assert cosine >= 0.997
    assert checks.int8_share(minilm("dynamic")) >= 0.85


@pytest.mark.parametrize("mode", MODES)
def test_same_bits_everywhere(minilm, mode):
    checks.assert_same_bits_everywhere(minilm(mode), random_inputs(37, padding=5))


@pytest.mark.parametrize("mode", MODES)
def test_arena_is_tight(minilm, mode):
    checks.assert_tight_arena(minilm(mode))


@pytest.mark.parametrize("mode", MODES)
def test_search_example_ranks_by_meaning(minilm, mode, tmp_path):
    sentences = tmp_path / "sentences.txt"
    sentences.write_bytes(b"Shares fell today.\r\n\r\nA kitten naps.\r\n" + b"rain " * 300)
    flags = ("--query", "sleeping cat", "--sentences", sentences)
    ranking = programs.call("semantic_search", minilm(mode), *flags).splitlines()[-3:]
    assert ranking[0].endswith("A kitten naps.")
