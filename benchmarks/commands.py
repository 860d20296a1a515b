"""The commands that manage a site, each as a whole process, at a usual size and ten times that.

Times are processor time, so they leave out waiting for the disk.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from msgspec.structs import replace

from benchmarks.report import table
from benchmarks.sites import fill_visitors
from facegate import Verifier, read_image
from facegate.matching.bundle import Bundle
from facegate.signing import site_key
from scripts import fixtures
from tests.support.state import fill_log, fill_people, name, new_roster

SIZES = ((500, 20_000), (5_000, 200_000))  # People, and events. A fifth as many have visited.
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
        ("--help", ["--help"], 2),
        ("init", ["--state", folder / "empty", "init", first], 1),
        ("enrol, three photos", ["enrol", "Newcomer", *photos[:3]], 1),
        ("verify, one photo", ["verify", "Newcomer", photos[0]], 2),
        ("compare", ["compare", *photos[:2]], 2),
        ("people list", ["people", "list"], 2),
        ("people list --json", ["people", "list", "--json"], 2),
        ("people list SEARCH", ["people", "list", "chloe"], 2),
        ("people show", ["people", "show", someone], 2),
        ("people access", ["people", "access", someone], 1),
        ("people replace-card", ["people", "replace-card", someone, "--card", "77"], 1),
        ("people suspend", ["people", "suspend", someone], 1),
        ("people remove", ["people", "remove", someone], 1),
        ("people export", ["people", "export", sheet], 2),
        ("people import, all new", ["--state", folder / "empty", "people", "import", sheet], 1),
        ("people import, repeated", ["people", "import", sheet], 1),
        ("people import --sync --dry-run", ["people", "import", sheet, "--sync", "--dry-run"], 1),
        ("visitors add", ["visitors", "add", "Guest", "--until", "2h", "--card", "78"], 1),
        ("visitors code", ["visitors", "code", "Parcel", "--until", "2h"], 1),
        ("visitors list", ["visitors", "list"], 2),
        ("visitors end", ["visitors", "end", "Guest"], 1),
        ("schedules set", ["schedules", "set", "days", "Mon-Fri 08:00-18:00"], 1),
        ("groups set", ["groups", "set", "group7", "--schedule", "days"], 1),
        ("groups list", ["groups", "list"], 2),
        ("token add", ["token", "add", "payroll", "--role", "viewer"], 1),
        ("token list", ["token", "list"], 2),
        ("alerts list", ["alerts", "list"], 2),
        ("damage list", ["damage", "list"], 1),
        ("log --last 50", ["log", "--last", "50"], 2),
        ("log --person", ["log", "--person", name(8)], 2),
        ("log --json, all", ["log", "--json"], 1),
        ("log --csv, all", ["log", "--csv"], 1),
        ("log --verify", ["log", "--verify"], 1),
        ("bundle install", ["bundle", "install", second], 1),
        ("key rotate", ["key", "rotate"], 1),
        ("backup", ["backup", backup], 1),
        ("restore", ["--state", folder / "new", "restore", backup, "--yes"], 1),
    ]


def timed(state, arguments):
    start = _children_seconds()
    done = subprocess.run(
        [BIN / "facegate", *arguments],
        env=os.environ | {"FACEGATE_STATE": str(state)},
        input=PASSPHRASE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    no_match = arguments[0] == "compare" and done.returncode == 1  # It takes as long as a match.
    if done.returncode and not no_match:
        sys.exit(done.stderr.decode())
    return (_children_seconds() - start) * 1000


def _children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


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
                fill_visitors(roster, people // 5)
            for label, arguments, runs in steps(folder, photos, first, second):
                best = min(timed(folder / "state", arguments) for _ in range(runs))
                times.setdefault(label, []).append(best)
    header = ["ms, at people and events", *(f"{p:,} and {e:,}" for p, e in SIZES)]
    table(header, ([f"`{label}`", *(f"{ms:,.0f}" for ms in row)] for label, row in times.items()))


if __name__ == "__main__":
    main()
