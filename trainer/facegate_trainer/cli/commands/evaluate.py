"""`facegate-trainer evaluate`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from facegate.cli.dispatch import Commands
from facegate.cli.shared import ask_secret
from facegate.errors import FacegateError
from facegate_trainer.cli.options import add_models, add_network

if TYPE_CHECKING:
    from facegate_trainer.dataset.photos import Photo
    from facegate_trainer.evaluation.external.embeddings import Embeddings
    from facegate_trainer.evaluation.protocols.experiment import Experiment
    from facegate_trainer.evaluation.results.figures import Result
    from facegate_trainer.evaluation.systems.system import System
    from facegate_trainer.evaluation.trial.analysis import Trial

_OF_PHOTOS = ("eyes", "spoofs", "no_gates", "cache", "train")
_OF_PROTOCOLS = ("banca", "pairs", "list", "seed", "skip_missing", "head")


class _Given(NamedTuple):
    """A system, as the command line names it."""

    option: str
    value: str


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="measure error rates on photos, embeddings, scores or a door's trial",
        description="Writes report.html, results.json and scores.csv. "
        "See docs/research/evaluation.md.",
    )
    parser.add_argument(
        "photos",
        type=Path,
        nargs="?",
        metavar="PHOTOS",
        help="PHOTOS/<person>/<photo>, or a trial export; not needed for embeddings or scores",
    )
    parser.add_argument(
        "exports", type=Path, nargs="*", metavar="EXPORT", help="more trial exports, to compare"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    add_models(parser)
    add_network(parser)

    systems = parser.add_argument_group(
        "systems", "Give any number. With none, the default recipe."
    )
    for option, metavar, meaning in (
        ("recipe", "NAME|FILE", "a recipe or a baseline"),
        ("model", "FILE", "a bundle"),
        ("embedder", "NAME|FILE.toml", "a network of ours, or yours in TFLite or ONNX"),
        ("embeddings", "FILE", "a vector for each photo, computed elsewhere"),
    ):
        systems.add_argument(
            f"--{option}",
            dest="systems",
            action="append",
            default=[],
            type=partial(_Given, option),
            metavar=metavar,
            help=meaning,
        )
    systems.add_argument(
        "--scores",
        dest="systems",
        action="extend",
        nargs="+",
        type=partial(_Given, "scores"),
        metavar="FILE",
        help="a score for each claim, computed elsewhere; or plain files, genuine then impostor",
    )

    head = parser.add_argument_group(
        "head",
        "An embedder or embeddings are scored by a plain cosine, and under each stage of a head.",
    )
    head.add_argument("--head", metavar="NAME|FILE|none", help="its recipe (default: default)")
    head.add_argument("--train", type=Path, metavar="DIR", help="other people, on whom to train it")

    group = parser.add_argument_group("protocol", "With none, a split in the Lausanne style.")
    protocol = group.add_mutually_exclusive_group()
    protocol.add_argument("--banca", action="store_true", help="g1 and g2, from `session` labels")
    protocol.add_argument("--pairs", type=Path, metavar="FILE", help="a file like LFW's pairs.txt")
    protocol.add_argument("--list", type=Path, metavar="CSV", help="each image's role, spelt out")
    group.add_argument(
        "--skip-missing", action="store_true", help="leave out pairs that lack a photo"
    )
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
    if args.systems and not _given(args, "recipe"):
        _refuse(args, "anything but a recipe", "network")
    if _given(args, "scores"):
        results = _on_scores(args)
    elif args.exports or (args.photos and args.photos.is_file()):
        results = _on_trial(args)
    else:
        results = _on_photos(args)
    if results:
        _print(results)
    print(f"Wrote {args.out / 'report.html'}")
    return 0


def _on_scores(args: argparse.Namespace) -> list["Result"]:
    from facegate_trainer.evaluation.external.scores import read_scores
    from facegate_trainer.evaluation.run import evaluate_scores

    if args.photos:
        raise FacegateError("--scores already names its claims", f"leave out {args.photos}")
    others = ("recipe", "model", "embedder", "embeddings")
    _refuse(args, "--scores", *others, "labels", *_OF_PHOTOS, *_OF_PROTOCOLS)
    paths = [Path(each.value) for each in args.systems]
    experiment, scored = read_scores(paths)
    names = _distinct([each.name for each in scored])
    scored = [replace(each, name=name) for each, name in zip(scored, names, strict=True)]
    title = ", ".join(path.name for path in paths)
    return evaluate_scores(experiment, scored, title=title, out=args.out)


def _on_trial(args: argparse.Namespace) -> list["Result"]:
    from facegate_trainer.evaluation.run import evaluate_trials

    paths = list(dict.fromkeys([args.photos, *args.exports]))
    for path in paths:
        if path.is_dir():
            raise FacegateError(f"{path} is a folder", "give one folder of photos, or only exports")
        if path.suffix.lower() in (".csv", ".npy", ".npz", ".txt"):
            raise FacegateError(
                f"{path} is not a trial export", "give it after --embeddings, --scores or --labels"
            )
    if len(paths) > 1 and args.systems:
        raise FacegateError("a replay takes one export", "give each export a run of its own")
    _refuse(args, "a trial", "embedder", "embeddings", *_OF_PHOTOS, *_OF_PROTOCOLS)

    def passphrase(path: Path) -> str:
        return ask_secret(f"passphrase of {path.name}", new=False)

    systems = _systems(args, [], [], {})
    trials, results = evaluate_trials(paths, systems, args.out, passphrase, args.labels)
    print("\n\n".join(map(_trial_text, trials)))
    return results


def _trial_text(trial: "Trial") -> str:
    from facegate_trainer.evaluation.trial.analysis import verdict

    device = trial.device
    lines = [f"{trial.door}, on {device.hardware or 'hardware that the export does not name'}"]
    for words, share in (
        ("genuine attempts turned away", trial.turned_away),
        ("impostors admitted", trial.impostors_admitted),
        ("spoofs admitted", trial.spoofs_admitted),
    ):
        lines += [f"{share.count:,} of {share.of:,} {words}"] if share else []
    for words, figure in (
        ("{:,} left out: impostors never compared", sum(trial.impostors_not_compared.values())),
        ("{:,} left out: unrecognised faces", trial.unrecognised),
        ("{:.2f} W at rest", device.watts_at_rest),
        ("{:.2f} J for each entry", device.joules_per_entry),
        ("{:.3f} processor seconds for each entry", device.processor_seconds_per_entry),
    ):
        lines += [words.format(figure)] if figure else []
    lines += [] if device.power_sensor else ["No power sensor was read."]
    return "\n  ".join([*lines, verdict(trial)])


def _on_photos(args: argparse.Namespace) -> list["Result"]:
    from facegate_trainer.evaluation.external.embeddings import read_embeddings
    from facegate_trainer.evaluation.run import evaluate_photos

    if not args.photos:
        if not _given(args, "embeddings"):
            raise FacegateError(
                "there is nothing to evaluate", "give PHOTOS, --embeddings or --scores"
            )
        _refuse(
            args, "embeddings with no folder of photos", "recipe", "model", "embedder", *_OF_PHOTOS
        )
    if not (_given(args, "embedder") or _given(args, "embeddings")):
        _refuse(args, "a recipe or a bundle", "head")
    if not (_given(args, "embedder") and _trains_head(args)) or _given(args, "embeddings"):
        _refuse(args, "anything but --embedder and its head", "train")
    if not args.pairs:
        _refuse(args, "a protocol other than --pairs", "skip_missing")
    args.systems = args.systems or [_Given("recipe", "default")]
    files = {name: read_embeddings(Path(name)) for name in _given(args, "embeddings")}
    experiment = _experiment(args, list(files.values()))
    untested = [experiment.photos[each] for each in experiment.untested if _trains_head(args)]
    if _trains_head(args) and not untested:
        raise FacegateError(
            "everyone is tested, so nobody is left to train the head on",
            "give other people with --train, or ask for the plain cosine alone with --head none",
        )
    if experiment.note:
        print(experiment.note)
    return evaluate_photos(
        experiment,
        _systems(args, experiment.photos, untested, files),
        title=args.photos.resolve().name
        if args.photos
        else ", ".join(Path(name).name for name in files),
        out=args.out,
        models=args.models,
        spoofs=args.spoofs or (),
        cache=args.cache,
    )


def _given(args: argparse.Namespace, option: str) -> list[str]:
    return [each.value for each in dict.fromkeys(args.systems) if each.option == option]


def _refuse(args: argparse.Namespace, source: str, *options: str) -> None:
    for option in options:
        if getattr(args, option, None) or _given(args, option):
            raise FacegateError(
                f"--{option.replace('_', '-')} does not apply to {source}", "leave it out"
            )


def _trains_head(args: argparse.Namespace) -> bool:
    return bool(_given(args, "embedder") or _given(args, "embeddings")) and args.head != "none"


def _experiment(args: argparse.Namespace, files: Sequence["Embeddings"]) -> "Experiment":
    from facegate_trainer.dataset.photos import find_photos
    from facegate_trainer.evaluation.protocols.banca import banca
    from facegate_trainer.evaluation.protocols.labels import with_eyes, with_labels
    from facegate_trainer.evaluation.protocols.lausanne import lausanne
    from facegate_trainer.evaluation.protocols.lists import listed
    from facegate_trainer.evaluation.protocols.pairs import pairs

    experiment = listed(args.photos, args.list) if args.list else None
    if experiment:
        photos = experiment.photos
    elif args.photos:
        photos = find_photos(args.photos)
    else:
        named = {photo.name: photo for file in files for photo in file.photos}
        photos = [named[name] for name in sorted(named, key=lambda name: name.split("/"))]
    photos = with_labels(photos, args.labels) if args.labels else photos
    photos = with_eyes(photos, args.eyes) if args.eyes else photos
    if args.pairs:
        experiment = pairs(photos, args.pairs, skip_missing=args.skip_missing)
    elif args.banca:
        experiment = banca(photos, args.seed)
    elif experiment is None:
        experiment = lausanne(photos, args.seed, set_aside=_trains_head(args) and not args.train)
    # Anyone in --train who is also tested, by name, stays out of the training.
    photos = [*photos, *(find_photos(args.train) if args.train else ())]
    return replace(experiment, photos=photos, gated=experiment.gated and not args.no_gates)


def _systems(
    args: argparse.Namespace,
    photos: Sequence["Photo"],
    untested: Sequence["Photo"],
    files: Mapping[str, "Embeddings"],
) -> list["System"]:
    from facegate_trainer.evaluation.systems.embedders import from_embedder, from_embeddings
    from facegate_trainer.evaluation.systems.head_stages import head_stages
    from facegate_trainer.evaluation.systems.recipes import from_bundle, load_system
    from facegate_trainer.recipe import load_recipe, suited

    head = load_recipe(args.head or "default") if _trains_head(args) else None
    systems: list[System] = []
    for option, value in dict.fromkeys(args.systems):
        if option == "recipe":
            systems.append(load_system(value, args.models, args.network))
        elif option == "model":
            systems.append(from_bundle(Path(value)))
        elif option == "embedder":
            systems += head_stages(
                *from_embedder(value, args.models, untested), head and suited(head, value.lower())
            )
        else:
            systems += head_stages(from_embeddings(files[value], photos), None, head)
    names = _distinct([system.name for system in systems])
    return [replace(system, name=name) for system, name in zip(systems, names, strict=True)]


def _distinct(names: Sequence[str]) -> Iterator[str]:
    """The names, with a number after any that has come before."""
    counts: Counter[str] = Counter()
    for name in names:
        counts[name] += 1
        yield name if counts[name] == 1 else f"{name} ({counts[name]})"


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
        if result.accuracy is not None:
            print(f"{result.name}: accuracy {percent(result.accuracy)}%")
        if spoof := result.spoof:
            print(f"{result.name}: APCER {percent(spoof.apcer)}%, BPCER {percent(spoof.bpcer)}%")
