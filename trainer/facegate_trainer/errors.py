"""The trainer's branch of the exception tree."""

from facegate.errors import FacegateError


class TrainingError(FacegateError):
    """The photos or the recipe cannot give the model that was asked for."""
