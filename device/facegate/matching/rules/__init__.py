"""Decision rules: how a person is modelled at enrolment, and how a probe is scored."""

from collections.abc import Callable

from facegate.errors import BundleError
from facegate.matching.bundle import Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.rules.base import Rule, stack
from facegate.matching.rules.client_mlp import ClientMlp
from facegate.matching.rules.codeword import Codeword
from facegate.matching.rules.kernel import Kernel
from facegate.matching.rules.log_kernel import LogKernel
from facegate.matching.rules.mean_l1 import MeanL1

__all__ = ["Rule", "load_rule", "stack"]

_KINDS: dict[str, Callable[..., Rule]] = {
    "log-kernel": LogKernel,
    "mean-l1": MeanL1,
    "kernel": Kernel,
    "codeword": Codeword,
    "client-mlp": ClientMlp,
}


def load_rule(step: Step, parts: BundleParts) -> Rule:
    if step.kind not in _KINDS:
        raise BundleError(f"the bundle needs the {step.kind} rule", "upgrade facegate")
    return _KINDS[step.kind](parts, **step.options)
