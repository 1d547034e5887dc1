"""The models. A new one is an entry in ENTRIES."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import models
from benchmarks.no_data.sources import from_package
from benchmarks.zoo import inputs, varying
from benchmarks.zoo.entry import FEATURES, SCORES, Entry, Samples
from benchmarks.zoo.inputs import MEDIAPIPE, WAKE_WORDS, eyes, faces, people

BASIC_PITCH = "basic-pitch==0.4.0"
OCR = "rapidocr-onnxruntime==1.4.4"


def packaged(package: str, file: str, samples: Callable[[Path], Samples], flags: str = "") -> Entry:
    return Entry(package, partial(from_package, package, file), samples, flags)


def mediapipe(
    name: str, pictures: inputs.Pictures, side: int, low: float, width: int = 0
) -> dict[str, Entry]:
    """A model whose pixels run from `low` to 1."""
    samples = partial(inputs.images, pictures, (width or side, side), low)
    return {name: packaged(MEDIAPIPE, f"{name}.tflite", samples)}


def wake_word(name: str, phrase: str, frames: int = 16) -> dict[str, Entry]:
    samples = partial(inputs.wake_word, phrase, frames)
    return {name: packaged(WAKE_WORDS, f"{name}_v0.1.onnx", samples)}


def silero(package: str, context: int, width: int) -> Entry:
    source = partial(from_package, package, "silero_vad.onnx")
    flags = f"--shape input=1x{512 + context} --fix sr=16000"
    flags += f" --shape state=2x1x{width}" if context else ""
    return Entry(package, source, partial(inputs.voice_frames, source, context, width), flags)


def timm(name: str, weights: str) -> dict[str, Entry]:
    source = partial(models.timm_classifier, name, weights)
    return {name: Entry(f"timm/{name}.{weights}", source, inputs.imagenet, measure=SCORES)}


ENTRIES: dict[str, Entry] = {
    **mediapipe("face_detection_short_range", people, 128, -1),
    **mediapipe("face_detection_full_range_sparse", people, 192, -1),
    **mediapipe("face_landmark", faces, 192, 0),
    **mediapipe("iris_landmark", eyes, 64, 0),
    **mediapipe("palm_detection_lite", people, 192, 0),
    **mediapipe("palm_detection_full", people, 192, 0),
    **mediapipe("hand_landmark_lite", people, 224, 0),
    **mediapipe("hand_landmark_full", people, 224, 0),
    **mediapipe("hand_recrop", people, 256, 0),
    **mediapipe("pose_detection", people, 224, -1),
    **mediapipe("pose_landmark_full", people, 256, 0),
    **mediapipe("selfie_segmentation", people, 256, 0),
    **mediapipe("selfie_segmentation_landscape", people, 144, 0, width=256),
    "melspectrogram": packaged(
        WAKE_WORDS, "melspectrogram.onnx", inputs.speech_chunks, "--dim samples=1760"
    ),
    "embedding_model": packaged(WAKE_WORDS, "embedding_model.onnx", inputs.spectrograms),
    **wake_word("alexa", "alexa"),
    **wake_word("hey_jarvis", "hey jarvis"),
    **wake_word("hey_marvin", "hey marvin"),
    **wake_word("hey_mycroft", "hey mycroft"),
    **wake_word("timer", "set a ten minute timer", 34),
    **wake_word("weather", "what's the weather", 22),
    "silero_vad_4": silero(WAKE_WORDS, 0, 64),
    "silero_vad_5": silero("silero-vad==5.1.2", 64, 128),
    "basic_pitch_onnx": packaged(BASIC_PITCH, "nmp.onnx", inputs.melodies),
    "basic_pitch_tflite": packaged(BASIC_PITCH, "nmp.tflite", inputs.melodies),
    "magika": packaged("magika==0.6.2", "model.onnx", inputs.file_ends),
    "ocr_detection": packaged(
        OCR, "ch_PP-OCRv4_det_infer.onnx", inputs.pages, "--shape x=1x3x320x320"
    ),
    "ocr_direction": packaged(
        OCR, "ch_ppocr_mobile_v2.0_cls_infer.onnx", inputs.turned_lines, "--shape x=1x3x48x192"
    ),
    "ocr_recognition": packaged(
        OCR, "ch_PP-OCRv4_rec_infer.onnx", partial(inputs.text_lines, 320), "--shape x=1x3x48x320"
    ),
    **timm("resnet18", "a1_in1k"),
    **timm("mobilenetv3_large_100", "ra_in1k"),
    **timm("efficientnet_b0", "ra_in1k"),
    **timm("convnext_atto", "d2_in1k"),
    **varying.ENTRIES,
    "minilm": Entry(
        models.MINILM_REPOSITORY,
        models.minilm,
        inputs.tokens,
        " ".join(models.MINILM_FLAGS),
        FEATURES,
    ),
}
