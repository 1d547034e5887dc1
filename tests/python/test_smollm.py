"""SmolLM2 with quantized weights, against the float model in transformers."""

import checks
import numpy as np
import pytest
from tokenizers import Tokenizer

from benchmarks import models, programs

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOWS = 3
WINDOW_TOKENS = 512


def log_softmax(logits):
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


@pytest.fixture(scope="module")
def folder():
    return models.hub_folder(REPOSITORY)


@pytest.fixture(scope="module")
def windows(data, folder):
    """Tokens from places that are spread evenly over the text."""
    text = (data / "text/wikitext2-test.txt").read_text(encoding="utf-8")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    starts = [len(text) * i // WINDOWS for i in range(WINDOWS)]
    pieces = [text[start : start + 10 * WINDOW_TOKENS] for start in starts]
    return np.array([tokenizer.encode(piece).ids[:WINDOW_TOKENS] for piece in pieces])


@pytest.fixture(scope="module")
def float_logits(folder, windows):
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        return [model(torch.tensor(tokens[None])).logits.numpy() for tokens in windows]


@pytest.mark.parametrize(("bits", "megabytes", "most"), [(8, 150, 0.01), (4, 100, 0.3)])
def test_divergence_and_size(converted, folder, windows, float_logits, bits, megabytes, most):
    model = converted(folder, "--weight-bits", bits)
    divergences = []
    for tokens, logits in zip(windows, float_logits, strict=True):
        expected = log_softmax(logits)
        (pieces,) = programs.run(model, {"input_ids": tokens.reshape(-1, 1, 128)}, "--stream")
        actual = log_softmax(pieces.reshape(logits.shape))
        divergences.append((np.exp(expected) * (expected - actual)).sum(-1).mean())
    size = model.stat().st_size / 1e6
    print(f"{bits} bits: {size:.1f} MB, mean KL divergence {np.mean(divergences):.4f}")
    assert np.mean(divergences) <= most
    assert size <= megabytes


@pytest.mark.parametrize("bits", [8, 4])
def test_same_bits_everywhere(converted, folder, bits):
    model = converted(folder, "--weight-bits", bits)
    checks.assert_same_bits_everywhere(model, {"input_ids": np.array([[504, 3575, 282]])})
