"""`facegate init` and `bundle`: set up a state folder with a bundle, and see or change that."""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from facegate.cli.actions import Actions
from facegate.cli.shared import note
from facegate.formats.fields import Option
from facegate.operations import bundles
from facegate.records import Roster
from facegate.records.faces.bundle_change import InstallResult
from facegate.signing import fingerprint
from facegate.text import count

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle

Repin = Annotated[bool, Option("trust this bundle's signer instead of the pinned one")]
BundleFile = Annotated[Path, Option("a bundle from `facegate-trainer build`")]


def bundle_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("show", _show, default=True)
    actions.add("install", _install)
    actions.add("rollback", bundles.rollback, then=_report)


def _show(roster: Roster) -> None:
    """Describe the bundle in use and the one before, and say who has yet to move to it."""
    from facegate.records.faces import moving

    print(f"In use:   {_describe(bundle := roster.bundles.current())}")
    previous = roster.bundles.previous()
    print(f"Previous: {_describe(previous) if previous else 'none'}")
    if move := moving.progress(roster, bundle):
        print(move.summary, *move.waiting, sep="\n  ")


def _install(
    roster: Roster,
    file: Path,
    *,
    actor: str,
    repin: Repin = False,
    re_enrol: bundles.ReEnrol = False,
) -> None:
    """Use a new bundle, and rebuild every template."""
    from facegate.matching.bundle import Bundle

    new = Bundle.read(file)
    _report(roster, bundles.install(roster, new, actor=actor, repin=repin, re_enrol=re_enrol))


def _report(roster: Roster, outcome: InstallResult) -> None:
    print(f"In use: {_describe(bundle := roster.bundles.current())}")
    print(f"Rebuilt {count(outcome.rebuilt, 'template')}.")
    if outcome.deleted:
        print(f"Deleted {count(outcome.deleted, 'template')}: those people must enrol again.")
    if not bundle.liveness:
        note("This bundle has no spoof check: a door refuses it unless its door.toml allows that.")


def _describe(bundle: "Bundle") -> str:
    facts = [bundle.id, f"recipe {bundle.recipe}", f"signed by {fingerprint(bundle.signer)}"]
    facts.append("with a spoof check" if bundle.liveness else "no spoof check")
    if bundle.personal:
        facts.append("personal data, stored encrypted")
    return ", ".join(facts)


def init_command(state: Path, bundle: BundleFile, actor: str) -> None:
    from facegate.matching.bundle import Bundle

    bundles.set_up(state, first := Bundle.read(bundle), actor=actor)
    print(f"Set up {state}. It trusts bundles signed by {fingerprint(first.signer)}.")
    if not first.liveness:
        note("This bundle has no spoof check: a photograph of a member passes it.")
    print("Next: facegate enrol NAME PHOTO... --card NUMBER")
