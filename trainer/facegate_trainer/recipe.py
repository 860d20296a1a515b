"""A recipe names the choices: representation, projection, code, hidden units, decision rule."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from facegate.files import read_toml
from facegate_trainer.errors import TrainingError

RECIPES = Path(__file__).with_name("recipes")

Count = Annotated[int, msgspec.Meta(ge=1, le=20_000)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1000)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1000)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Choice(Settings, frozen=True, tag_field="kind"):
    """One of several forms of a step, which a recipe names with `kind`."""


class EmbeddingSettings(Choice, frozen=True, tag="embedding"):
    """A pretrained network's output."""


class ProjectionSettings(Settings, frozen=True):
    pca: Count  # The most directions to keep after each step.
    lda: Count
    shrinkage: Fraction  # Of the within-class scatter, towards a sphere. 0 is plain LDA.
    unit_length: bool


class AdamBank(Choice, frozen=True, tag="adam"):
    bits: int
    hidden: Annotated[int, msgspec.Meta(ge=1, le=128)]
    epochs: Count
    batch: Count
    rate: Positive
    decay: Amount
    noise: Amount


class LogKernelSettings(Choice, frozen=True, tag="log-kernel"):
    centres: Count
    width: Annotated[float, msgspec.Meta(ge=0.02, le=10)]  # τ. Any less would overflow float32.


class Recipe(Settings, frozen=True, kw_only=True):
    name: str
    # Whom the projection and the bank learn from: a world model's people, or those in the photos.
    people: Literal["synthetic", "photos"]
    representation: EmbeddingSettings
    projection: ProjectionSettings
    bank: AdamBank | None = None
    rule: LogKernelSettings


def load_recipe(name_or_file: str) -> Recipe:
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    path = shipped.get(name_or_file.lower(), Path(name_or_file))
    if not path.is_file():
        raise TrainingError(
            f"there is no recipe or file `{name_or_file}`: choose from {', '.join(shipped)}"
        )
    return read_toml(path, Recipe)
