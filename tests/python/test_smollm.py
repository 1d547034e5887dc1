"""SmolLM2 with quantized weights, against the float model in transformers."""

from functools import partial

import checks
import numpy as np
import pytest

from benchmarks import models, programs, smollm


@pytest.fixture
def model(converted, bits):
    return converted(models.hub_folder(smollm.REPOSITORY), "--weight-bits", bits)


@pytest.mark.parametrize(("bits", "megabytes", "most"), [(8, 150, 0.01), (4, 100, 0.13)])
def test_divergence_and_size(model, data, megabytes, most):
    assert smollm.divergence(partial(smollm.logits, model), data, windows=3) <= most
    assert model.stat().st_size <= megabytes * 1e6


@pytest.mark.parametrize("bits", [8, 4])
def test_same_bits_everywhere(model):
    checks.assert_same_bits_everywhere(model, {"input_ids": np.array([[504, 3575, 282]])})


@pytest.mark.parametrize("bits", [8])
def test_a_prompt_gives_the_same_bytes_whole_or_token_by_token(model):
    ids = np.random.default_rng(0).integers(0, 49152, 140)
    [whole] = programs.run(model, {"input_ids": ids[None]})
    [single] = programs.run(model, {"input_ids": ids[:, None, None]}, "--stream", "--threads", 2)
    assert whole.shape == (1, 140, 49152)
    same = whole.tobytes() == single.tobytes()
    assert same
