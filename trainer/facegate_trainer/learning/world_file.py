"""The file that lets `build` work with no photos: a world model and what was measured with it."""

import io
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from facegate.matching.calibration import Calibration
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.thresholds import DEFAULT_MARGIN
from facegate_trainer.learning.world import World
from facegate_trainer.recipe import Recipe

SHIPPED = Path(__file__).with_name("worlds")  # One file for each network, by its name.


class Findings(msgspec.Struct, frozen=True):
    """What was measured when a world model was fitted."""

    detector_ranges: dict[str, tuple[float, float]]  # Of each activation, for quantising.
    ranges: dict[str, tuple[float, float]]  # The same for the embedder, unless published in int8.
    embedder_error: float  # What int8 moved real faces by, over the distance between people.
    recipe: Recipe  # The one that `calibration` holds for.
    calibration: Calibration
    source: str  # Whose faces it was fitted on.
    network: str = "dlib"  # The only one that it describes. Files that name none are dlib's.
    margin: float = DEFAULT_MARGIN  # With which `calibration` was set.


@dataclass(frozen=True)
class WorldFile:
    """A world model with its findings, as one `.npz` file."""

    world: World
    findings: Findings

    @classmethod
    def shipped(cls, network: str) -> Self:
        return cls.read(SHIPPED / f"{network}.npz")

    @classmethod
    def read(cls, path: Path = SHIPPED / "standard.npz") -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            findings = msgspec.json.decode(arrays.pop("findings").tobytes(), type=Findings)
            return cls(
                World(**{name: arrays[name].astype(np.float32) for name in arrays}), findings
            )
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, msgspec.DecodeError):
            raise TrainingError(
                f"{path} is not a world model", "`facegate-trainer world` makes one"
            ) from None

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        findings = np.frombuffer(msgspec.json.encode(self.findings), np.uint8)
        arrays = {name: array.astype(np.float16) for name, array in asdict(self.world).items()}
        np.savez_compressed(stream, allow_pickle=False, findings=findings, **arrays)
        return stream.getvalue()
