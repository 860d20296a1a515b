"""Runs both papers' experiments on other databases, and sets the results beside theirs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.papers import published
from facegate_trainer.evaluation.papers.published import Errors, Hypothesis
from facegate_trainer.evaluation.protocols.banca import banca
from facegate_trainer.evaluation.protocols.lausanne import lausanne
from facegate_trainer.evaluation.report.page import percent
from facegate_trainer.evaluation.results.figures import Point, Result
from facegate_trainer.evaluation.results.searches import (
    BOTH,
    EVALUATION,
    GLOBAL,
    PER_CLIENT,
    search_name,
)
from facegate_trainer.evaluation.results.summary import COST_RATIOS
from facegate_trainer.evaluation.run import evaluate_photos
from facegate_trainer.evaluation.systems.recipes import from_recipe, load_system
from facegate_trainer.evaluation.systems.system import System
from facegate_trainer.recipe import KernelSettings, load_recipe

Runs = Mapping[str, Mapping[str, Result]]  # By database, then by system.

_ECOC = (
    "ecoc-2001",
    "lda-2001",
    "ecoc-2001-per-client",
    "ecoc-2001-identification",
    "ecoc-2001-kernel",
    "lda-euclidean",
    "lda-correlation",
    "lda-gradient",
)


def reproduce(databases: Mapping[str, Sequence[Photo]], models: Path, out: Path, seed: int) -> str:
    """Write a report for each database and paper under `out`, and return the tables as Markdown."""
    first = [load_system(name, models) for name in _ECOC] + list(_single_kernels(models))
    second = [load_system(name, models) for name in published.BANCA]
    experiments = [
        # Neither paper has quality gates.
        (name, replace(protocol(photos, seed), gated=False), systems)
        for name, photos in databases.items()
        for protocol, systems in ((lausanne, first), (banca, second))
    ]
    runs: dict[str, dict[str, dict[str, Result]]] = {"lausanne": {}, "banca": {}}
    for name, experiment, systems in experiments:
        folder = out / f"{name.lower()}-{experiment.protocol}"
        results = evaluate_photos(experiment, systems, title=name, out=folder, models=models)
        runs[experiment.protocol][name] = {result.name: result for result in results}
    return "\n\n".join([*_ecoc_paper(runs["lausanne"]), *_symmetry_paper(runs["banca"])]) + "\n"


def _single_kernels(models: Path) -> Iterator[System]:
    """Each voter of the kernel rule alone."""
    recipe = load_recipe("ecoc-2001-kernel")
    assert isinstance(recipe.rule, KernelSettings)
    for count in recipe.rule.centres:
        rule = msgspec.structs.replace(recipe.rule, centres=(count,))
        yield from_recipe(
            msgspec.structs.replace(recipe, name=f"kernel-{count}", rule=rule), models
        )


def _ecoc_paper(runs: Runs) -> Iterator[str]:
    yield "## The ECOC paper"
    yield _claims(published.ECOC_HYPOTHESES, runs)
    yield _equal_errors(runs)
    scopes = [(name, scope) for name in runs for scope in (PER_CLIENT, GLOBAL)]
    for title, theirs, system, seeds in (
        (
            "Table 1: the stepped search, seeded from evaluation images",
            published.TABLE_1,
            "ecoc-2001",
            EVALUATION,
        ),
        (
            "Table 2: seeded from evaluation and training images",
            published.TABLE_2,
            "ecoc-2001",
            BOTH,
        ),
        ("Table 3: the same in LDA space", published.TABLE_3, "lda-2001", BOTH),
    ):
        found = {
            name: {each.name: each.test for each in runs[name][system].decisions} for name in runs
        }
        rows = (
            [str(step or "vote"), _theirs(errors)]
            + [_ours(found[name][search_name(scope, seeds, step)]) for name, scope in scopes]
            for step, errors in theirs.items()
        )
        yield _table(f"{title} (FR / FA)", ["Step", "XM2VTS", *map(", ".join, scopes)], rows)
    rows = (
        [f"`{system}`", _theirs(errors), *(_ours(run[system]) for run in runs.values())]
        for system, errors in published.TABLES_4_AND_5.items()
    )
    title = "Tables 4 and 5: the kernel rule and the baselines (FR / FA)"
    yield _table(title, ["System", "XM2VTS", *runs], rows)
    rows = (
        [f"`{system}`", *(percent(run[system].identification) for run in runs.values())]
        for system in ("ecoc-2001-identification", "ecoc-2001", "lda-2001", "lda-correlation")
    )
    yield _table("Clients identified, for which the paper gives no figure", ["System", *runs], rows)


def _symmetry_paper(runs: Runs) -> Iterator[str]:
    yield "## The symmetric-transformation paper"
    yield _claims(published.SYMMETRY_HYPOTHESES, runs)
    yield _equal_errors(runs)
    rows = (
        [f"`{system}`", condition, _theirs(errors)]
        + [_at(run[system], condition, "equal error", _ours) for run in runs.values()]
        for system, conditions in published.BANCA.items()
        for condition, errors in conditions.items()
    )
    title = "Tables 1 and 2: at the other group's equal-error threshold (FRR / FAR)"
    yield _table(title, ["System", "Configuration", "BANCA", *runs], rows)

    def weighted(result: Result, condition: str) -> str:
        at = partial(_at, result, condition, show=lambda point: percent(point.wer))
        wers = [at(f"least WER, R = {ratio:g}") for ratio in COST_RATIOS]
        return " / ".join(wers) if condition in result.conditions else "–"

    rows = (
        [condition, " / ".join(f"{wer:.2f}" for wer in wers)]
        + [weighted(run["lda-mlp-symmetric"], condition) for run in runs.values()]
        for condition, wers in published.WEIGHTED.items()
    )
    title = "Table 3: `lda-mlp-symmetric`, a priori (WER at R = 0.1 / 1 / 10)"
    yield _table(title, ["Configuration", "BANCA", *runs], rows)


def _claims(claims: Sequence[Hypothesis], runs: Runs) -> str:
    rows = ([claim.words, *(verdict(claim, run) for run in runs.values())] for claim in claims)
    return _table("Claims (EER against EER)", ["Claim", *runs], rows)


def verdict(claim: Hypothesis, run: Mapping[str, Result]) -> str:
    """Held or reversed if the 95% interval of the difference leaves out zero, and else open."""
    better, worse = (run[name] for name in (claim.better, claim.worse))
    if claim.condition is None:
        rates, differences = (better.eer, worse.eer), better.eer_minus
    elif (part := better.conditions.get(claim.condition)) and part.eer is not None:
        rates, differences = (part.eer, worse.conditions[claim.condition].eer or 0), part.eer_minus
    else:
        return "–"
    low, high = differences[claim.worse]
    word = "**held**" if high < 0 else "**reversed**" if low > 0 else "open"
    return f"{word}: {' against '.join(map(percent, rates))}"


def _equal_errors(runs: Runs) -> str:
    def cells(result: Result) -> list[str]:
        spread = " to ".join(map(percent, result.intervals["eer"]))
        exact = result.unquantised.eer if result.unquantised else None
        return [f"{percent(result.eer)} ({spread})", percent(exact)]

    rows = (
        [f"`{system}`", *(cell for run in runs.values() for cell in cells(run[system]))]
        for system in next(iter(runs.values()))
    )
    header = ["System", *(heading for name in runs for heading in (name, "in float"))]
    return _table("Equal error rates, with 95% intervals", header, rows)


def _at(result: Result, condition: str, criterion: str, show: Callable[[Point], str]) -> str:
    criteria = result.conditions[condition].criteria if condition in result.conditions else []
    return next((show(each.a_priori) for each in criteria if each.name == criterion), "–")


def _ours(point: Point | Result) -> str:
    return f"{100 * point.frr:.2f} / {100 * point.far:.2f}"


def _theirs(errors: Errors) -> str:
    return "{:.2f} / {:.2f}".format(*errors)


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join([f"### {title}", "", *lines])
