"""The error that an evaluation raises."""

from facegate.errors import FacegateError


class EvaluationError(FacegateError):
    """The photos or files cannot support the evaluation that was asked for."""
