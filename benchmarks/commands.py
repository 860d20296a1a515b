"""The commands that manage people, each as a whole process, at a usual size and ten times that."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from facegate import Verifier, read_image
from facegate.matching.bundle import Bundle
from facegate.signing import site_key
from scripts import fixtures
from tests.support.state import fill_log, fill_people, name, new_roster

SIZES = ((500, 20_000), (5_000, 200_000))  # People, and events.
BIN = Path(sys.executable).parent
PASSPHRASE = b"correct horse battery\n"


def build(folder):
    """A bundle, and a second one to update to."""
    key, first, second = folder / "site.key", folder / "first.fgm", folder / "second.fgm"
    command = [BIN / "facegate-trainer", "build", "--out", first, "--key", key]
    command += ["--models", fixtures.MODELS]
    if not any(fixtures.MODELS.glob("*MiniFASNetV2.pth")):
        command.append("--no-liveness")
    subprocess.run(command, check=True, capture_output=True)
    bundle = Bundle.read(first)
    manifest = replace(bundle.manifest, recipe="second")
    second.write_bytes(Bundle.sign(manifest, bundle.parts, site_key(key)).data)
    return first, second


def steps(folder, photos, first, second):
    """(label, arguments, times to run it), in an order in which each can succeed."""
    someone, sheet, backup = name(7), folder / "people.csv", folder / "backup"
    return [
        ("--help", ["--help"], 5),
        ("init", ["--state", folder / "empty", "init", first], 1),
        ("enrol, three photos", ["enrol", "Newcomer", *photos[:3]], 1),
        ("verify, one photo", ["verify", "Newcomer", photos[0]], 5),
        ("compare", ["compare", *photos[:2]], 5),
        ("people list", ["people", "list"], 5),
        ("people list --json", ["people", "list", "--json"], 5),
        ("people list SEARCH", ["people", "list", "chloe"], 5),
        ("people show", ["people", "show", someone], 3),
        ("people suspend", ["people", "suspend", someone], 1),
        ("people remove", ["people", "remove", someone], 1),
        ("people export", ["people", "export", sheet], 3),
        ("people import, all new", ["--state", folder / "empty", "people", "import", sheet], 1),
        ("people import, repeated", ["people", "import", sheet], 1),
        ("log --last 50", ["log", "--last", "50"], 3),
        ("log --person", ["log", "--person", name(8)], 3),
        ("log --json, all", ["log", "--json"], 1),
        ("log --csv, all", ["log", "--csv"], 1),
        ("log --verify", ["log", "--verify"], 1),
        ("bundle install", ["bundle", "install", second], 1),
        ("key rotate", ["key", "rotate"], 1),
        ("backup", ["backup", backup], 1),
        ("restore", ["--state", folder / "new", "restore", backup, "--yes"], 1),
    ]


def timed(state, arguments):
    start = time.perf_counter()
    subprocess.run(
        [BIN / "facegate", *arguments],
        env=os.environ | {"FACEGATE_STATE": str(state)},
        input=PASSPHRASE,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return (time.perf_counter() - start) * 1000


def main():
    photos, times = sorted((fixtures.FACES / "s1").iterdir()), {}
    with tempfile.TemporaryDirectory() as scratch:
        first, second = build(Path(scratch))
        verifier = Verifier.load(first)
        like = verifier.enrol([verifier.sample(read_image(photo)) for photo in photos[:3]])
        for people, events in SIZES:
            folder = Path(scratch, str(people))
            with new_roster(folder / "state", verifier.bundle) as roster:
                fill_log(roster, events, fill_people(roster, people, like))
            for label, arguments, runs in steps(folder, photos, first, second):
                best = min(timed(folder / "state", arguments) for _ in range(runs))
                times.setdefault(label, []).append(best)
    print(f"{'People / events':<26}" + "".join(f"{f'{p:,} / {e:,}':>18}" for p, e in SIZES))
    for label, row in times.items():
        print(f"{label:<26}" + "".join(f"{each:>15.0f} ms" for each in row))


if __name__ == "__main__":
    main()
