"""`facegate init`: set up a state folder with its keys and its first bundle."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import derive
from facegate.cli.shared import note
from facegate.formats.fields import Option
from facegate.operations import bundles
from facegate.signing import fingerprint

BundleFile = Annotated[Path, Option("a bundle from `facegate-trainer build`")]


def init_command(parser: ArgumentParser) -> None:
    derive(parser, _init)


def _init(state: Path, bundle: BundleFile, actor: str) -> None:
    from facegate.matching.bundle import Bundle

    bundles.set_up(state, first := Bundle.read(bundle), actor=actor)
    print(f"Set up {state}. It trusts bundles signed by {fingerprint(first.signer)}.")
    if not first.liveness:
        note("This bundle has no spoof check: a photograph of a member passes it.")
    print("Next: facegate enrol NAME PHOTO... --card NUMBER")
