"""Public models and their data, downloaded or exported once into the cache folder.

The frameworks take seconds to import, so each is imported only when something must be made.
"""

import os
import tempfile
import urllib.request
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.programs import Tensors

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "librt" / "models"
HUB = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
RESNETS = ("resnet18", "resnet50")
RESNET_INPUT = "x"
MINILM_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MINILM_FLAGS = ("--dim", "sequence_length=1:256")
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
CALIBRATION_STRIDE = 8
MAX_TOKENS = 256
# The repository, what loads it, and the shape of the input unless that is text.
PYTORCH_MODELS: dict[str, tuple[str, str, tuple[int, ...] | None]] = {
    "resnet18": ("resnet18.a1_in1k", "timm", (1, 3, 224, 224)),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "AutoModel", None),
    "bert": ("google-bert/bert-base-uncased", "AutoModel", None),
    "distilbert": (
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "AutoModelForSequenceClassification",
        None,
    ),
    "vit": ("google/vit-base-patch16-224", "AutoModelForImageClassification", (1, 3, 224, 224)),
    "whisper_encoder": ("openai/whisper-tiny", "AutoModel", (1, 80, 3000)),
}

Images = NDArray[np.float32]


def cached(name: str | Path, make: Callable[[Path], object]) -> Path:
    """The cache's file `name`, or that very file if it is an absolute path.

    If it is missing, `make` writes it and any files that it needs.
    """
    path = CACHE / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            made = Path(folder) / path.name
            make(made)
            # The named file moves last, so its presence means that the others are there too.
            for file in sorted(Path(folder).iterdir(), key=lambda file: file == made):
                file.replace(path.parent / file.name)
    return path


def data_folder() -> Path | None:
    """The folder that RT_TEST_DATA names, if it is set."""
    folder = os.environ.get("RT_TEST_DATA")
    return Path(folder) if folder else None


def hub_file(repository: str, file: str, folder: str) -> Path:
    """A file from the hub, kept in that folder of the cache. It needs no package."""
    url = f"{HUB}/{repository}/resolve/main/{file}"

    def download(path: Path) -> None:
        try:
            urllib.request.urlretrieve(url, path)
        except OSError as error:
            raise RuntimeError(
                f"cannot download {url}: {error}. Check the network, or put the file in "
                f"{CACHE / folder} yourself."
            ) from None

    return cached(f"{folder}/{Path(file).name}", download)


def minilm(file: str = "onnx/model.onnx") -> Path:
    """A file of the MiniLM sentence encoder. `make demo` keeps its downloads in the same place."""
    return hub_file(MINILM_REPOSITORY, file, "minilm")


def hub_folder(repository: str) -> Path:
    """A model's configuration, tokenizer and safetensors, in the Hugging Face cache."""
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.jinja", "model*.safetensors", "vocab.txt"]
    return Path(snapshot_download(repository, allow_patterns=patterns))


def minilm_inputs(token_ids: list[int]) -> dict[str, NDArray[np.int64]]:
    ids = np.array([token_ids], np.int64)
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


def timm_classifier(name: str, weights: str) -> Path:
    """As torch.onnx.export writes it at its defaults."""

    def export(path: Path) -> None:
        import timm
        import torch

        model = timm.create_model(f"{name}.{weights}", pretrained=True).eval()
        torch.onnx.export(model, (torch.zeros(1, 3, 224, 224),), path, verbose=False)

    return cached(f"{name}.onnx", export)


def resnet(name: str) -> Path:
    return timm_classifier(name, "a1_in1k")


def transformer(name: str) -> Path:
    """A classifier of PYTORCH_MODELS as torch.onnx.export writes it. Text has any `length`."""

    def export(path: Path) -> None:
        import torch

        if shape := PYTORCH_MODELS[name][2]:
            inputs, free = {"pixel_values": torch.zeros(shape)}, None
        else:
            keys = ("input_ids", "attention_mask")
            inputs = {key: torch.ones(1, 8, dtype=torch.int64) for key in keys}
            length = torch.export.Dim("length", max=MAX_TOKENS)
            free = {key: {1: length} for key in keys}
        model = pytorch_model(name)
        torch.onnx.export(model, (), path, kwargs=inputs, dynamic_shapes=free, verbose=False)

    return cached(f"{name}.onnx", export)


def preprocess(photo: Path) -> Images:
    """The centre 224 x 224 of a photo whose short side is scaled to 256, normalized, as CHW."""
    from PIL import Image

    with Image.open(photo) as file:
        image = file.convert("RGB")
    scale = 256 / min(image.size)
    width, height = round(image.width * scale), round(image.height * scale)
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    top, left = (height - 224) // 2, (width - 224) // 2
    centre = pixels[top : top + 224, left : left + 224] / 255
    normalized = (centre - IMAGENET_MEAN) / IMAGENET_DEVIATION
    return np.ascontiguousarray(normalized.transpose(2, 0, 1), np.float32)


def photo_files(data: Path, calibration: bool) -> list[Path]:
    """Every eighth photo of `data`/imagenet for calibration, or else all the others."""
    files = sorted((data / "imagenet").glob("*.jpg"))
    if not files:
        raise FileNotFoundError(f"no photos in {data / 'imagenet'}; check RT_TEST_DATA")
    return [f for i, f in enumerate(files) if (i % CALIBRATION_STRIDE == 0) == calibration]


def photos(data: Path, calibration: bool) -> Images:
    return np.stack([preprocess(file) for file in photo_files(data, calibration)])


def photo_bytes(
    data: Path, side: int, count: int | None = None
) -> tuple[NDArray[np.uint8], list[int]]:
    """For .tflite models: the middle 87.5% of each photo as NHWC, and its class among 1,001."""
    from PIL import Image

    def crop(file: Path) -> NDArray[np.uint8]:
        with Image.open(file) as image:
            left, top = (image.width - 224) // 2, (image.height - 224) // 2
            middle = image.convert("RGB").crop((left, top, left + 224, top + 224))
        return np.asarray(middle.resize((side, side)))[None]

    files = sorted((data / "imagenet").glob("*.jpg"))[:count]
    return np.stack([crop(file) for file in files]), [int(file.stem) + 1 for file in files]


def calibration(data: Path | None) -> Path:
    """An .npz for the ResNets. Without photos it holds noise, which serves for timing alone."""
    if data is None:
        noise = np.random.default_rng(0).standard_normal((16, 3, 224, 224), np.float32)
        return cached("noise_calibration.npz", lambda path: np.savez(path, x=noise))
    return cached(
        "imagenet_calibration.npz", lambda path: np.savez(path, x=photos(data, calibration=True))
    )


def onnxruntime_quantize(
    source: Path, target: Path, samples: Iterable[Tensors], **options: object
) -> None:
    """ONNX Runtime's own static quantization: uint8 activations, int8 weights per channel."""
    from onnxruntime import quantization

    remaining = iter(samples)

    class Reader:
        def get_next(self) -> Tensors | None:
            return next(remaining, None)

    quantization.quantize_static(
        source,
        target,
        Reader(),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        **options,
    )


def pt2(name: str) -> Path:
    """A model of PYTORCH_MODELS as torch.export.save writes it at its defaults.

    Beside it, an .npz of the same name holds inputs and PyTorch's `output_0`, `output_1` and so on.
    Text models take any length up to MAX_TOKENS, and these inputs have another than the trace.
    """

    def export(path: Path) -> None:
        import torch

        torch.manual_seed(0)
        model = pytorch_model(name)
        if shape := PYTORCH_MODELS[name][2]:
            key = {"resnet18": RESNET_INPUT, "vit": "pixel_values"}.get(name, "input_features")
            inputs = {key: torch.randn(shape)}
            program = torch.export.export(model, (), inputs)
        else:
            inputs = {"input_ids": torch.randint(1000, 20000, (1, 19))}
            inputs["attention_mask"] = (torch.arange(19) < 16).long()[None]
            if name == "minilm":
                inputs["token_type_ids"] = torch.zeros(1, 19, dtype=torch.int64)
            length = torch.export.Dim("length", max=MAX_TOKENS)
            program = torch.export.export(
                model,
                (),
                {key: tensor[:, :8].clone() for key, tensor in inputs.items()},
                dynamic_shapes={key: {1: length} for key in inputs},
            )
        torch.export.save(program, path)
        with torch.no_grad():
            result = model(**inputs)
        outputs = [result] if isinstance(result, torch.Tensor) else result.to_tuple()
        tensors = inputs | {f"output_{i}": tensor for i, tensor in enumerate(outputs)}
        np.savez(path.with_suffix(".npz"), **{key: t.numpy() for key, t in tensors.items()})

    return cached(f"pt2/{name}.pt2", export)


def pytorch_model(name: str) -> Any:
    repository, loader, _ = PYTORCH_MODELS[name]
    if loader == "timm":
        import timm

        return timm.create_model(repository, pretrained=True).eval()
    import transformers

    model = getattr(transformers, loader).from_pretrained(repository).eval()
    return model.encoder if name == "whisper_encoder" else model
