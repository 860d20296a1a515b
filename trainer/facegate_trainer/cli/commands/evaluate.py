"""`facegate-trainer evaluate`."""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.shared import ask_secret
from facegate.errors import FacegateError
from facegate_trainer.cli.options import add_models

if TYPE_CHECKING:
    from facegate_trainer.evaluation.protocols.experiment import Experiment
    from facegate_trainer.evaluation.results.figures import Result
    from facegate_trainer.evaluation.systems.system import System

_OF_PHOTOS = ("banca", "pairs", "list", "labels", "eyes", "spoofs", "no_gates", "cache", "seed")


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="measure error rates on photos, or on a door's trial",
        description="Writes report.html, results.json and scores.csv. "
        "See docs/research/evaluation.md.",
    )
    parser.add_argument(
        "photos", type=Path, metavar="PHOTOS", help="PHOTOS/<person>/<photo>, or a trial export"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    add_models(parser)

    systems = parser.add_argument_group(
        "systems", "Give any number. With none, the default recipe."
    )
    systems.add_argument(
        "--recipe",
        dest="systems",
        action="append",
        metavar="NAME|FILE",
        help="a recipe or a baseline",
    )
    systems.add_argument(
        "--model", dest="systems", action="append", type=Path, metavar="FILE", help="a bundle"
    )

    group = parser.add_argument_group("protocol", "With none, a split in the Lausanne style.")
    protocol = group.add_mutually_exclusive_group()
    protocol.add_argument("--banca", action="store_true", help="g1 and g2, from `session` labels")
    protocol.add_argument("--pairs", type=Path, metavar="FILE", help="a file like LFW's pairs.txt")
    protocol.add_argument("--list", type=Path, metavar="CSV", help="each image's role, spelt out")
    group.add_argument(
        "--seed", type=int, default=0, metavar="N", help="another split of the people"
    )

    photos = parser.add_argument_group("photos")
    photos.add_argument("--labels", type=Path, metavar="CSV", help="labels to split the results by")
    photos.add_argument("--eyes", type=Path, metavar="CSV", help="eye positions, for pixel recipes")
    photos.add_argument(
        "--spoofs",
        type=Path,
        action="append",
        metavar="DIR",
        help="one kind of attack, such as prints",
    )
    photos.add_argument("--no-gates", action="store_true", help="enrol from poor photos too")
    photos.add_argument(
        "--cache", type=Path, metavar="DIR", help="keep features here: they are biometric data"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate_trainer.evaluation.run import evaluate_photos, evaluate_trial
    from facegate_trainer.evaluation.trial.analysis import verdict

    if args.photos.is_file():
        if given := [name for name in _OF_PHOTOS if getattr(args, name)]:
            option = given[0].replace("_", "-")
            raise FacegateError(
                f"--{option} is for a folder of photos, not a trial", "leave it out"
            )
        passphrase = partial(ask_secret, "passphrase", new=False)
        trial, results = evaluate_trial(args.photos, _systems(args, []), args.out, passphrase)
        print(verdict(trial))
    else:
        results = evaluate_photos(
            _experiment(args),
            _systems(args, ["default"]),
            title=args.photos.resolve().name,
            out=args.out,
            models=args.models,
            spoofs=args.spoofs or (),
            cache=args.cache,
        )
    if results:
        _print(results)
    print(f"Wrote {args.out / 'report.html'}")
    return 0


def _experiment(args: argparse.Namespace) -> "Experiment":
    from facegate_trainer.dataset.photos import find_photos
    from facegate_trainer.evaluation.protocols.banca import banca
    from facegate_trainer.evaluation.protocols.labels import with_eyes, with_labels
    from facegate_trainer.evaluation.protocols.lausanne import lausanne
    from facegate_trainer.evaluation.protocols.lists import listed
    from facegate_trainer.evaluation.protocols.pairs import pairs

    experiment = listed(args.photos, args.list) if args.list else None
    photos = experiment.photos if experiment else find_photos(args.photos)
    photos = with_labels(photos, args.labels) if args.labels else photos
    photos = with_eyes(photos, args.eyes) if args.eyes else photos
    if args.pairs:
        experiment = pairs(photos, args.pairs)
    elif experiment is None:
        experiment = (banca if args.banca else lausanne)(photos, args.seed)
    return replace(experiment, photos=photos, gated=experiment.gated and not args.no_gates)


def _systems(args: argparse.Namespace, otherwise: list[str]) -> list["System"]:
    from facegate_trainer.evaluation.systems.recipes import from_bundle, load_system

    systems = []
    names: Counter[str] = Counter()
    for given in dict.fromkeys(args.systems or otherwise):
        system = from_bundle(given) if isinstance(given, Path) else load_system(given, args.models)
        names[system.name] += 1
        count = names[system.name]
        systems.append(system if count == 1 else replace(system, name=f"{system.name} ({count})"))
    return systems


def _print(results: list["Result"]) -> None:
    from facegate_trainer.evaluation.report.page import percent

    width = max(len(result.name) for result in results)
    headings = ("EER", "in float", "FAR", "FRR", "unenrolled", "refused")
    print("%".ljust(width), *(heading.rjust(10) for heading in headings))
    for result in results:
        exact = result.unquantised.eer if result.unquantised else None
        failures = result.failure_to_enrol, result.failure_to_acquire
        rates = (result.eer, exact, result.far, result.frr, *failures)
        print(result.name.ljust(width), *(percent(rate).rjust(10) for rate in rates))
    for result in results:
        if spoof := result.spoof:
            print(f"{result.name}: APCER {percent(spoof.apcer)}%, BPCER {percent(spoof.bpcer)}%")
