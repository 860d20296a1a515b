"""A recipe names the choices: representation, projection, code, hidden units, decision rule."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from facegate.formats.toml_io import read_toml
from facegate_trainer.errors import TrainingError

RECIPES = Path(__file__).with_name("recipes")

Count = Annotated[int, msgspec.Meta(ge=1, le=20_000)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1000)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1000)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]
Side = Annotated[int, msgspec.Meta(ge=8, le=128)]
Units = Annotated[int, msgspec.Meta(ge=1, le=128)]
Several = msgspec.Meta(min_length=1, max_length=16)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a recipe file."""


class Choice(Settings, frozen=True, tag_field="kind"):
    """One of several forms of a step, which a recipe names with `kind`."""


class EmbeddingSettings(Choice, frozen=True, tag="embedding"):
    """A pretrained network's output."""


class PixelsSettings(Choice, frozen=True, tag="pixels"):
    """The papers' equalised grey crop."""

    size: tuple[Side, Side]  # Width and height.
    eyes: tuple[
        tuple[Amount, Amount], tuple[Amount, Amount]
    ]  # x and y of the left, then the right.
    smoothing: Amount = 0.0
    virtual: tuple[Literal["shift", "scale", "rotation", "mirror", "symmetric"], ...] = ()

    def __post_init__(self) -> None:
        if self.eyes[1][0] - self.eyes[0][0] < 4:
            raise ValueError("put the second eye at least 4 pixels to the right of the first")


class ProjectionSettings(Settings, frozen=True):
    """PCA, then LDA."""

    pca: Count  # The most directions to keep after each step.
    lda: Count
    shrinkage: Fraction  # Of the within-class scatter, towards a sphere. 0 is plain LDA.
    unit_length: bool
    variance: Share = 1.0  # PCA stops once it holds this much.


class AdamBank(Choice, frozen=True, tag="adam"):
    """A bank of one-output MLPs, trained with Adam."""

    bits: int
    hidden: Units
    epochs: Count
    batch: Count
    rate: Positive
    decay: Amount
    noise: Amount


class MomentumBank(Choice, frozen=True, tag="momentum"):
    """The first paper's bank, trained by back-propagation with momentum."""

    bits: int
    hidden: Units
    epochs: Count
    batch: Count
    rate: Positive
    momentum: Fraction


class LogKernelSettings(Choice, frozen=True, tag="log-kernel"):
    """The default rule: the kernel rule in logs."""

    centres: Count
    width: Annotated[float, msgspec.Meta(ge=0.02, le=10)]  # τ. Any less would overflow float32.
    variance: Share = 0.998  # The rule works on the projection's axes that hold this much.
    allowance: Fraction = 0.0  # For a template of few faces: see the rule.


class MeanL1Settings(Choice, frozen=True, tag="mean-l1"):
    """The mean L1 distance to the enrolled outputs (eq. 9)."""

    steps: Annotated[tuple[Positive, ...], Several]  # Of the threshold searches that vote.
    per_client: bool


class KernelSettings(Choice, frozen=True, tag="kernel"):
    """The first paper's kernel rule (eq. 11)."""

    centres: Annotated[tuple[Count, ...], Several]  # How many each voter has.
    width: Annotated[float, msgspec.Meta(ge=0.005, le=10)]  # σ²


class CodewordSettings(Choice, frozen=True, tag="codeword"):
    """The L1 distance to a codeword (eq. 7)."""


class ClientMlpSettings(Choice, frozen=True, tag="client-mlp"):
    """The second paper's MLP for each client."""

    hidden: Units
    epochs: Count
    rate: Positive
    momentum: Fraction


PaperRule = MeanL1Settings | KernelSettings | CodewordSettings | ClientMlpSettings


class Recipe(Settings, frozen=True, kw_only=True):
    """Every choice from the representation to the decision rule."""

    name: str
    # Whom the projection and the bank learn from: a world model's people, or those in the photos.
    people: Literal["synthetic", "photos"]
    representation: EmbeddingSettings | PixelsSettings
    projection: ProjectionSettings
    bank: AdamBank | MomentumBank | None = None
    rule: LogKernelSettings | PaperRule

    def __post_init__(self) -> None:
        if self.people == "synthetic" and isinstance(self.representation, PixelsSettings):
            raise ValueError('the world model holds no pixels: set people = "photos"')


def load_recipe(name_or_file: str, others: Iterable[str] = ()) -> Recipe:
    """`others` are further names that the caller takes, for the message."""
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    path = shipped.get(name_or_file.lower(), Path(name_or_file))
    if not path.is_file():
        names = ", ".join([*sorted(shipped), *others])
        raise TrainingError(f"there is no recipe or file `{name_or_file}`", f"choose from {names}")
    return read_toml(path, Recipe)


def suited(recipe: Recipe, network: str) -> Recipe:
    """The recipe itself, unless it is the default and this network has a default of its own."""
    own = RECIPES / f"default-{network}.toml"
    return load_recipe(own.stem) if own.is_file() and recipe == load_recipe("default") else recipe
