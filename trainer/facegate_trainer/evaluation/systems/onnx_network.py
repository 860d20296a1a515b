"""Runs a face network in ONNX where the door's code expects one in TFLite."""

import msgspec
import numpy as np

from facegate.arrays import Floats, Image
from facegate.matching.bundle_parts import BundleParts
from facegate.runtime import Network
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.networks.own_embedder import Description
from facegate_trainer.tflite.pack import Packed

_MODEL, _DESCRIPTION = "embedder.onnx", "embedder.description"
_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


class OnnxNetwork(Network):
    """Takes B, G, R from 0 to 255, and gives the model what its description asks for."""

    def __init__(self, model: bytes, described: Description) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Photos are already spread over the cores.
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no nearer base class in common.
            raise EvaluationError(
                f"{described.file} is neither TFLite nor ONNX that onnxruntime loads ({error})",
                "export it again, as one file with its weights inside",
            ) from None
        self._described, inputs = described, self._session.get_inputs()
        width, height = described.size
        sizes = inputs[0].shape if len(inputs) == 1 else []
        self._planar = _fits(sizes, (3, height, width))
        if not (self._planar or _fits(sizes, (height, width, 3))) or (
            inputs[0].type not in _INPUT_TYPES
        ):
            takes = " and ".join(f"{each.type} {each.shape}" for each in inputs)
            raise EvaluationError(
                f"`size` is {width} by {height}, but {described.file} takes {takes}",
                "correct `size`, or export it to take one batch of colour images",
            )
        self._name, self._type = inputs[0].name, _INPUT_TYPES[inputs[0].type]
        self.shape = (sizes[0] if isinstance(sizes[0], int) else 1, height, width, 3)

    def __call__(self, *batch: Floats | Image) -> list[Floats]:
        described = self._described
        images = np.resize(np.array(batch, np.float32), self.shape)
        images = images[..., ::-1] if described.colours == "rgb" else images
        images = (images - np.array(described.mean)) / np.array(described.std)
        images = images.transpose(0, 3, 1, 2) if self._planar else images
        try:
            outputs = self._session.run(None, {self._name: images.astype(self._type, order="C")})
        except Exception as error:
            raise EvaluationError(
                f"{described.file} fails on a face ({error})", "check `size`"
            ) from None
        return [np.asarray(outputs[0], np.float32).reshape(len(images), -1)]


class OnnxParts(BundleParts):
    """A representation's parts, whose embedder may be one that `pack_onnx` packed."""

    def network(self, name: str) -> Network:
        if _MODEL not in self:
            return super().network(name)
        described = msgspec.json.decode(self._bytes(_DESCRIPTION), type=Description)
        return OnnxNetwork(self._bytes(_MODEL), described)


def pack_onnx(model: bytes, described: Description) -> Packed:
    """Raises unless the model loads and runs."""
    network = OnnxNetwork(model, described)
    network(np.zeros(network.shape[1:], np.uint8))
    return {_MODEL: model, _DESCRIPTION: msgspec.json.encode(described)}


def _fits(sizes: list[int | str | None], image: tuple[int, int, int]) -> bool:
    """Whether a batch of such images suits an input. A size that is no number is free."""
    return len(sizes) == 4 and all(
        size == wanted or (not isinstance(size, int) and wanted != 3)
        for size, wanted in zip(sizes[1:], image, strict=True)
    )
