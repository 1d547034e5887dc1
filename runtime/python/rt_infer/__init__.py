"""Converts and runs models with librt, an int8 inference runtime for edge devices.

>>> model = rt_infer.convert("model.onnx", "model.rtm", calibration=samples)
>>> (scores,) = rt_infer.Session(model).run(image)
"""

from . import _native
from ._answers import Detection, Mask, Prediction
from ._audio import SpeechSegment, Transcriber, Transcript, resample
from ._convert import convert
from ._encoder import Encoder, RankedText, TextLabel, TextSpan
from ._errors import (
    ArgumentError,
    CancelledError,
    ConversionError,
    ConversionWarning,
    Error,
    LimitError,
    TruncationWarning,
)
from ._frame import Frame, Placement
from ._model import Model, Operator, Port
from ._session import Outputs, Session
from ._text import Generation, Generator
from ._tokenizer import ChatFormat, Encoding, Tokenizer

__version__: str = _native.version
__all__ = [
    "ArgumentError",
    "CancelledError",
    "ChatFormat",
    "ConversionError",
    "ConversionWarning",
    "Detection",
    "Encoder",
    "Encoding",
    "Error",
    "Frame",
    "Generation",
    "Generator",
    "LimitError",
    "Mask",
    "Model",
    "Operator",
    "Outputs",
    "Placement",
    "Port",
    "Prediction",
    "RankedText",
    "Session",
    "SpeechSegment",
    "TextLabel",
    "TextSpan",
    "Tokenizer",
    "Transcriber",
    "Transcript",
    "TruncationWarning",
    "convert",
    "resample",
]

# Tracebacks and help() then show the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
