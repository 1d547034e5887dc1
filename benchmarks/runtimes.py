"""The peers' runtimes behind one interface. A new one is a class here.

A timed run leaves Python's share out: its inputs are bound beforehand, and no output is copied.
"""

import importlib.metadata
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from benchmarks.programs import Tensors

# Runs a model once, and tells how many milliseconds that took.
Timer = Callable[[], float]


def clocked(function: Callable[..., object], *arguments: object) -> float:
    """In milliseconds."""
    start = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - start) * 1000


class Runtime(ABC):
    """Making one imports its libraries, so that `load` pays for the model alone."""

    name: ClassVar[str]
    package: ClassVar[str]
    # The kinds of source model that it reads.
    suffixes: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def release(cls) -> str:
        return f"{cls.package} {importlib.metadata.version(cls.package)}"

    @classmethod
    def runner(cls, file: Path) -> Callable[[Tensors], Tensors]:
        runtime = cls()
        runtime.load(file, threads=1)
        return runtime.run

    @abstractmethod
    def load(self, file: Path, threads: int) -> None: ...

    def input_names(self) -> list[str]:
        """In order."""
        raise NotImplementedError(f"{self.name} does not list its inputs")

    @abstractmethod
    def run(self, inputs: Tensors) -> Tensors:
        """All outputs, by name and in order."""

    @abstractmethod
    def timer(self, inputs: Tensors) -> Timer: ...


class OnnxRuntime(Runtime):
    name = "ONNX Runtime"
    package = "onnxruntime"
    suffixes = (".onnx",)

    def __init__(self) -> None:
        import onnxruntime

        self.library = onnxruntime

    def load(self, file: Path, threads: int) -> None:
        options = self.library.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = threads
        self.session = self.library.InferenceSession(file, options, ["CPUExecutionProvider"])
        self.outputs = [output.name for output in self.session.get_outputs()]

    def input_names(self) -> list[str]:
        return [port.name for port in self.session.get_inputs()]

    def run(self, inputs: Tensors) -> Tensors:
        return dict(zip(self.outputs, self.session.run(None, inputs), strict=True))

    def bind(self, inputs: Tensors) -> Callable[[], object]:
        binding = self.session.io_binding()
        for name, tensor in inputs.items():
            binding.bind_cpu_input(name, tensor)
        for name in self.outputs:
            binding.bind_output(name)
        return partial(self.session.run_with_iobinding, binding)

    def timer(self, inputs: Tensors) -> Timer:
        return partial(clocked, self.bind(inputs))


def import_openvino() -> Any:
    # It and NNCF report their use over the network unless they think that they run in CI.
    os.environ.update(CI="true", NNCF_CI="1")
    import openvino

    return openvino


class OpenVino(Runtime):
    name = "OpenVINO"
    package = "openvino"
    suffixes = (".onnx", ".tflite")

    def __init__(self) -> None:
        self.core = import_openvino().Core()
        self.core.get_versions("CPU")  # Loads the plugin.

    def load(self, file: Path, threads: int) -> None:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            # Or else it takes fewer threads than it is given, where two share a core.
            "ENABLE_HYPER_THREADING": True,
        }
        self.request = self.core.compile_model(file, "CPU", settings).create_infer_request()

    def run(self, inputs: Tensors) -> Tensors:
        outputs = self.request.infer({name: np.array(tensor) for name, tensor in inputs.items()})
        return {port.any_name: tensor for port, tensor in outputs.items()}

    def timer(self, inputs: Tensors) -> Timer:
        def by_its_own_clock() -> float:
            self.request.infer(share_outputs=True)
            return float(self.request.latency)

        self.run(inputs)
        return by_its_own_clock


class LiteRt(Runtime):
    """With XNNPACK, as by default."""

    name = "LiteRT"
    package = "ai-edge-litert"
    suffixes = (".tflite",)
    kernels = "AUTO"

    def __init__(self) -> None:
        from ai_edge_litert import interpreter

        self.library = interpreter

    def load(self, file: Path, threads: int) -> None:
        self.interpreter = self.library.Interpreter(
            str(file),
            num_threads=threads,
            experimental_op_resolver_type=self.library.OpResolverType[self.kernels],
        )
        self.interpreter.allocate_tensors()

    def input_names(self) -> list[str]:
        return [port["name"] for port in self.interpreter.get_input_details()]

    def run(self, inputs: Tensors) -> Tensors:
        for port in self.interpreter.get_input_details():
            self.interpreter.set_tensor(port["index"], inputs[port["name"]])
        self.interpreter.invoke()
        ports = self.interpreter.get_output_details()
        return {port["name"]: self.interpreter.get_tensor(port["index"]) for port in ports}

    def bind(self, inputs: Tensors) -> Callable[[], object]:
        self.run(inputs)
        return partial(self.interpreter.invoke)

    def timer(self, inputs: Tensors) -> Timer:
        return partial(clocked, self.bind(inputs))


class TfLite(LiteRt):
    """LiteRT under its earlier name, which is all that some boards can install."""

    name = "TensorFlow Lite"
    package = "tflite-runtime"

    def __init__(self) -> None:
        from tflite_runtime import interpreter

        self.library = interpreter


class LiteRtReference(LiteRt):
    """With the plain kernels that define what a .tflite file computes."""

    kernels = "BUILTIN_REF"


class LlamaCpp(Runtime):
    """A timed run reads the prompt `input_ids`."""

    name = "llama.cpp"
    package = "llama-cpp-python"

    def __init__(self) -> None:
        from benchmarks import llama_peer

        self.library = llama_peer

    def load(self, file: Path, threads: int) -> None:
        self.file = file
        self.model = self.library.load(file, threads)

    def run(self, inputs: Tensors) -> Tensors:
        return {"logits": self.library.logits(self.file, inputs["input_ids"][0].tolist())[None]}

    def timer(self, inputs: Tensors) -> Timer:
        def read_prompt() -> float:
            self.model.reset()
            return clocked(self.model.eval, inputs["input_ids"][0].tolist())

        return read_prompt


class LlamaCppGenerating(LlamaCpp):
    """A timed run takes the tokens `following` one by one, and tells their mean time."""

    def timer(self, inputs: Tensors) -> Timer:
        [prompt], [following] = inputs["input_ids"].tolist(), inputs["following"].tolist()
        self.model.eval(prompt)

        def generate() -> float:
            self.model.n_tokens = len(prompt)  # Forgets the last run's tokens.
            return sum(clocked(self.model.eval, [token]) for token in following) / len(following)

        return generate


class CTranslate2(Runtime):
    """Whisper in int8, through faster-whisper. Each input is a sound in English, at 16 kHz.

    A timed run transcribes them all, greedily and with no second try, and tells their mean time.
    """

    name = "CTranslate2"
    package = "ctranslate2"

    def __init__(self) -> None:
        import faster_whisper

        self.library = faster_whisper

    def load(self, file: Path, threads: int) -> None:
        self.model = self.library.WhisperModel(
            str(file), device="cpu", compute_type="int8", cpu_threads=threads
        )

    def run(self, inputs: Tensors) -> Tensors:
        def text_of(sound: Any) -> str:
            segments, _ = self.model.transcribe(
                sound,
                language="en",
                beam_size=1,
                temperature=0,
                without_timestamps=True,
                condition_on_previous_text=False,
            )
            return "".join(segment.text for segment in segments)

        return {"texts": np.array([text_of(sound) for sound in inputs.values()])}

    def timer(self, inputs: Tensors) -> Timer:
        return lambda: clocked(self.run, inputs) / len(inputs)
