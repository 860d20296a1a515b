"""`facegate-trainer build`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.errors import FacegateError
from facegate_trainer.cli.options import add_models, add_network

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle


def register(commands: Commands) -> None:
    parser = commands.add_parser("build", help="train, quantise and sign a bundle")
    add = parser.add_argument
    target = parser.add_mutually_exclusive_group(required=True).add_argument
    target("--out", type=Path, metavar="FILE", help="such as site.fgm")
    target("--install", action="store_true", help="set up this machine with it, as `facegate init`")
    add_network(parser)
    add_models(parser)
    add("--recipe", default="default", metavar="NAME|FILE", help="(default: %(default)s)")
    add("--photos", type=Path, metavar="DIR", help="people to train on: DIR/<person>/<photo>")
    add(
        "--impostors",
        type=Path,
        metavar="DIR",
        help="other people, on whom to set the threshold (default: half of those in --photos)",
    )
    add("--embedder", type=Path, metavar="FILE.toml", help="your own TFLite face network")
    add("--world", type=Path, metavar="FILE", help="a world model made by the `world` command")
    add(
        "--false-accept-rate",
        type=float,
        metavar="RATE",
        help="fail unless the bundle can promise this rate, such as 0.0001",
    )
    add(
        "--keep", type=Path, metavar="FILE", help="an old bundle, from whose network to move people"
    )
    add("--key", type=Path, metavar="FILE", help="the site's signing key, made on first use")
    add("--no-liveness", action="store_true", help="leave out the spoof check: photos will pass")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate.matching.bundle import Bundle
    from facegate.signing import fingerprint, site_key, site_key_path
    from facegate_trainer.pipeline.bundle import Sources, build, keeping
    from facegate_trainer.recipe import load_recipe

    if args.out:
        if args.out.is_dir():
            raise FacegateError(f"{args.out} is a folder", "give --out a file, such as site.fgm")
        args.out.parent.mkdir(parents=True, exist_ok=True)
    sources = Sources(
        photos=args.photos,
        impostors=args.impostors,
        embedder=args.embedder,
        network=args.network,
        world=args.world,
    )
    recipe, old = load_recipe(args.recipe), args.keep and Bundle.read(args.keep)
    manifest, parts = build(recipe, args.models, liveness=not args.no_liveness, sources=sources)
    if old:
        manifest, parts = keeping(manifest, parts, old)
    if args.false_accept_rate is not None:
        manifest.calibration.threshold(args.false_accept_rate)
    bundle = Bundle.sign(manifest, parts, site_key(args.key))
    done = _write(bundle, args.out) if args.out else _install(bundle)
    network = f" on the {name} network" if (name := manifest.notes["network"]) else ""
    print(f"{done}: the {bundle.recipe} recipe{network}, {len(bundle.data) / 1e6:.1f} MB")
    for other in manifest.others:
        print(f"It has the {other.name or 'old'} network too{', for clear frames' * other.quick}")
    print(f"Signed by {fingerprint(bundle.signer)}, the key in {args.key or site_key_path()}")
    _describe(bundle)
    return 0


def _write(bundle: "Bundle", path: Path) -> str:
    from facegate.files import write_atomic

    write_atomic(path, bundle.data, 0o600 if bundle.personal else 0o644)
    return f"Wrote {path}"


def _install(bundle: "Bundle") -> str:
    from facegate.cli.shared import actor
    from facegate.operations import bundles
    from facegate.state_folder import default_state

    bundles.set_up(state := default_state(), bundle, actor=actor())
    return f"Set up {state}"


def _describe(bundle: "Bundle") -> None:
    from facegate.matching.calibration import DEFAULT_RATE, one_in

    notes, calibration = bundle.manifest.notes, bundle.calibration
    print("Quantisation to int8:")
    if (error := notes["embedder_error"]) is not None:
        print(f"  the embedder moves a face by {error:.1%} of the distance between two people")
    print(f"  the projection and bank move a score by {notes['score_error']:.1%} of the spread")
    rate = bundle.default_rate
    print(
        f"Threshold {calibration.threshold(rate):.3f} for {one_in(rate)} false accepts, "
        f"measured on {calibration.source}"
    )
    if rate > DEFAULT_RATE:
        print(
            f"So few people cannot vouch for {one_in(DEFAULT_RATE)}, which a door asks for by "
            "default: it will not drive a relay with this bundle. Add photos of more people."
        )
    if bundle.personal:
        print("This bundle was trained on real people, so it is personal data.")
    if not bundle.liveness:
        print(
            "It has no spoof check. A door refuses it unless its config turns that check off too."
        )
