"""Models whose outputs have a size that depends on the data, with inputs and measures for them."""

# The phonemes are in IPA.
# ruff: noqa: RUF001

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import models
from benchmarks.no_data.errors import Results
from benchmarks.zoo.entry import Entry, Measure, Samples

PIPER_REPOSITORY = "rhasspy/piper-voices"
PIPER_FLAGS = "--dim phonemes=1:256"
# As `espeak-ng -v en-us --ipa` gives them.
PHONEMES = (
    "ðə bˈɜːtʃ kənˈuː slˈɪd ɔnðə smˈuːð plˈæŋks.",
    "ɡlˈuː ðə ʃˈiːt tə ðə dˈɑːɹk blˈuː bˈækɡɹaʊnd.",
    "ðiːz dˈeɪz ɐ tʃˈɪkɪn lˈɛɡ ɪz ɐ ɹˈɛɹ dˈɪʃ.",
    "tˈɜːn lˈɛft æt ðə nˈɛkst kˈɔːɹnɚ ænd ðˈɛn kˈiːp ɡˌoʊɪŋ fɔːɹ tˈuː mˈaɪlz.",
    "həlˈoʊ.",
    "ðə bˈæɾɚɹi ɪz lˈoʊ sˌoʊ plˈiːz kənˈɛkt ðə tʃˈɑːɹdʒɚ bᵻfˌoːɹ juː ɡˌoʊ ˌɔn wɪððɪ ˈʌpdeɪt.",
)
SSDLITE_SIDE = 320


def piper(suffix: str = ".onnx") -> Path:
    file = f"en/en_US/ljspeech/medium/en_US-ljspeech-medium{suffix}"
    return models.hub_file(PIPER_REPOSITORY, file, "piper")


def piper_sentences(_data: Path) -> Samples:
    """With both noise scales at 0, since each runtime has its own random numbers."""
    ids = json.loads(piper(".onnx.json").read_text(encoding="utf-8"))["phoneme_id_map"]
    samples: list[list[NDArray[Any]]] = []
    for sentence in PHONEMES:
        tokens = [ids[symbol][0] for symbol in "_".join(f"^{sentence}$")]
        scales = np.array([0, 1, 0], np.float32)
        samples.append([np.array([tokens], np.int64), np.array([len(tokens)], np.int64), scales])
    return samples


def waveform_error(actual: Results, expected: Results) -> float:
    """The relative RMS error of all sounds together. A wrong length makes it infinite."""
    if any(a[0].shape != e[0].shape for a, e in zip(actual, expected, strict=True)):
        return float("inf")
    ours, theirs = (np.concatenate([r[0].ravel() for r in each]) for each in (actual, expected))
    return float(np.sqrt(np.mean((ours - theirs) ** 2)) / theirs.std())


def photos(data: Path, first: int = 0, count: int = 16) -> Samples:
    """NCHW, from 0 to 1."""
    from PIL import Image, ImageOps

    samples: list[list[NDArray[Any]]] = []
    for file in sorted((data / "imagenet").glob("*.jpg"))[first : first + count]:
        with Image.open(file) as image:
            square = ImageOps.fit(image.convert("RGB"), (SSDLITE_SIDE, SSDLITE_SIDE))
        samples.append([np.asarray(square, np.float32).transpose(2, 0, 1)[None].copy() / 255])
    return samples


def ssdlite_module(data: Path) -> Any:
    """torchvision's SSDLite. Its trained weights are not on the hub, so the backbone is timm's as
    far as the shapes agree, and the rest is random, with scores that give some detections."""
    import timm
    import torch
    from torchvision.models.detection import ssdlite320_mobilenet_v3_large

    torch.manual_seed(0)
    model = ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None, score_thresh=0.05)
    trained = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True)
    pairs = zip(model.backbone.features.parameters(), trained.parameters(), strict=False)
    with torch.no_grad():
        for ours, theirs in pairs:
            if ours.shape != theirs.shape:
                break
            ours.copy_(theirs)
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = None
        images = torch.from_numpy(np.concatenate([x for (x,) in photos(data, 16, 8)]))
        model.head(list(model.backbone(2 * images - 1).values()))
        for block in model.head.classification_head.module_list:
            # Class 0 is the background.
            block[-1].bias.view(-1, 91)[:, 0] += 4.5
    return model.eval()


def ssdlite() -> Path:
    """With its post-processing, which gives boxes, scores and labels."""

    def export(path: Path) -> None:
        import torch

        data = models.data_folder()
        if data is None:
            raise RuntimeError("SSDLite's norms are set on photos; set RT_TEST_DATA")
        example = (torch.from_numpy(photos(data, count=1)[0][0]),)
        names = {"input_names": ["images"], "output_names": ["boxes", "scores", "labels"]}
        torch.onnx.export(ssdlite_module(data), example, path, dynamo=False, **names)

    return models.cached("ssdlite320.onnx", export)


def lost_detections(actual: Results, expected: Results) -> float:
    """The share of the better half of the source model's detections that have no match: one of the
    same class whose intersection over union is at least 0.5."""
    found = []
    for (boxes, _, labels), (wanted, _, classes) in zip(actual, expected, strict=True):
        for box, label in list(zip(wanted, classes, strict=True))[: (len(classes) + 1) // 2]:
            same = boxes[labels == label]
            sides = np.minimum(same[:, 2:], box[2:]) - np.maximum(same[:, :2], box[:2])
            shared = sides.clip(0).prod(1)
            union = (same[:, 2:] - same[:, :2]).prod(1) + (box[2:] - box[:2]).prod() - shared
            found.append((shared >= union / 2).any())
    return 1 - float(np.mean(found))


ENTRIES = {
    "piper_ljspeech_medium": Entry(
        PIPER_REPOSITORY,
        piper,
        piper_sentences,
        PIPER_FLAGS,
        Measure("RMS", waveform_error, 0.04),
        Measure("RMS", waveform_error, 1e-3),
    ),
    "ssdlite": Entry(
        "torchvision",
        ssdlite,
        photos,
        measure=Measure("lost boxes", lost_detections, 0.05),
        float_measure=Measure("lost boxes", lost_detections, 0),
    ),
}
