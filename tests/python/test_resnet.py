"""ResNet-18 and ResNet-50, in float and quantized with data, on real photos."""

import checks
import numpy as np
import pytest

from benchmarks import models

pytestmark = pytest.mark.parametrize("name", models.RESNETS)

MIN_AGREEMENT = {"resnet18": 0.955, "resnet50": 0.975}


@pytest.fixture(scope="module")
def samples(data):
    """The photos that calibration does not see."""
    return [{models.RESNET_INPUT: photo[None]} for photo in models.photos(data, calibration=False)]


@pytest.fixture
def resnet(name, data, converted):
    def convert(mode):
        calibration = ("--calibration", models.calibration(data)) if mode == "auto" else ()
        return converted(models.resnet(name), "--quantize", mode, *calibration)

    return convert


def test_float_matches_onnxruntime(name, resnet, samples):
    checks.assert_matches_reference(resnet("none"), models.resnet(name), samples[:4])


def test_int8_agrees_with_float(name, resnet, samples):
    def save_reference(path):
        np.save(path, np.concatenate(checks.reference_outputs(models.resnet(name), samples)))

    expected = np.load(models.cached(f"{name}_imagenet_logits.npy", save_reference))
    actual = np.concatenate(checks.librt_outputs(resnet("auto"), samples))
    agreement = np.mean(actual.argmax(1) == expected.argmax(1))
    print(f"{name}: top-1 agrees on {agreement:.1%} of {len(samples)} photos")
    assert agreement >= MIN_AGREEMENT[name]
    assert checks.int8_share(resnet("auto")) >= 0.95


@pytest.mark.parametrize("mode", ["none", "auto"])
def test_same_bits_everywhere(resnet, samples, mode):
    checks.assert_same_bits_everywhere(resnet(mode), samples[0])


@pytest.mark.parametrize("mode", ["none", "auto"])
def test_arena_is_tight(resnet, mode):
    checks.assert_tight_arena(resnet(mode))
