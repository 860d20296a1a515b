"""Decision rules: how a person is modelled at enrolment, and how a probe is scored."""

from collections.abc import Callable

from facegate.errors import BundleError
from facegate.matching.bundle import Step
from facegate.matching.parts import Parts
from facegate.matching.rules.base import Rule, stack
from facegate.matching.rules.log_kernel import LogKernel

__all__ = ["Rule", "load_rule", "stack"]

_KINDS: dict[str, Callable[..., Rule]] = {"log-kernel": LogKernel}


def load_rule(step: Step, parts: Parts) -> Rule:
    if step.kind not in _KINDS:
        raise BundleError(f"the bundle needs the {step.kind} rule: upgrade facegate")
    return _KINDS[step.kind](parts, **step.options)
