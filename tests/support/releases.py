"""Released versions of facegate, run from git history beside today's code.

To pin another release, add it to `RELEASES` with the script that fills a site using its code.
The last release's script will do, unless the new one stores more or has renamed what it imports.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from scripts import fixtures
from tests.support.command import Facegate, Result

ROOT = Path(__file__).resolve().parents[2]
PASSPHRASE = "a long enough passphrase"
PASSWORD = "plum kettle under snow"

_EXTRAS = ("trainer", "console", "fleet")


@dataclass(frozen=True)
class Release:
    """One release. Its source, and all that it writes, are cached under build/releases."""

    version: str
    commit: str
    format: int  # That of its state folder.
    writer: str

    def __str__(self):
        return self.version

    @property
    def source(self):
        """A copy of its checkout."""
        return self._cached("source", self._export)

    @cached_property
    def environment(self):
        """Variables under which today's Python imports this release instead of today's code."""
        source = self.source
        paths = [source / "device", source / "trainer", source]
        if missing := _missing_libraries(source / "pyproject.toml"):
            name = f"libraries-{_digest(sys.implementation.cache_tag, *missing)}"
            install = [sys.executable, "-m", "pip", "install", "--quiet", *missing, "--target"]
            paths.append(self._cached(name, lambda to: subprocess.run([*install, to], check=True)))
        return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}

    def python(self, *arguments, **options):
        command = [sys.executable, "-P", *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, text=True, **options)

    def bundle(self, *, liveness=False):
        """A bundle of the default recipe, from this release's trainer."""

        def build(folder):
            main = "import sys; from facegate_trainer.cli.main import main; sys.exit(main())"
            options = ["--models", fixtures.MODELS, *["--no-liveness"] * (not liveness)]
            files = ["--out", folder / "site.fgm", "--key", folder / "site.key"]
            assert self.python("-c", main, "build", *files, *options).wait() == 0

        return self._cached("live" if liveness else "plain", build) / "site.fgm"

    def site(self, writer=None):
        """The folder that a script has filled, by default `self.writer`. Copy it before use."""
        script, bundle = ROOT / "tests/releases" / (writer or self.writer), self.bundle()

        def write(folder):
            secrets = PASSPHRASE, PASSWORD
            assert self.python(script, folder, bundle, fixtures.FACES, *secrets).wait() == 0

        return self._cached(f"site-{_digest(script.read_text(), bundle.stat().st_mtime)}", write)

    def _export(self, folder):
        git = ["git", "-C", ROOT]
        archive = subprocess.run([*git, "archive", self.commit], capture_output=True)
        if archive.returncode:
            ask = [*git, "rev-parse", "--is-shallow-repository"]
            if subprocess.run(ask, capture_output=True).stdout != b"false\n":
                pytest.skip("this copy has no git history: use a full clone")
            pytest.fail(archive.stderr.decode())
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)

    def _cached(self, name, fill):
        folder = fixtures.BUILD / "releases" / self.commit[:7] / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                draft = folder.with_suffix(".part")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                fill(draft)
                draft.rename(folder)
        return folder


RELEASES = [
    Release("0.1.0", "f89532c7a6d54adc7a0b8d1c10e66f9262fb5663", 1, "write_0_1_0.py"),
    Release("0.2.0", "ac4fe5a5cf3dc53e7bf94422eebe89ac9dd8da62", 2, "write_0_2_0.py"),
]


@dataclass
class ReleasedFacegate(Facegate):
    """A release's `facegate` command."""

    release: Release

    def start(self, *arguments, **options):
        return self.release.python("-m", "facegate", "--state", self.state, *arguments, **options)

    def run(self, *arguments, stdin=""):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.start(*arguments, **pipes) as process:
            out, err = process.communicate(stdin)
        return Result(process.returncode, out, err)


def _missing_libraries(pyproject):
    """What the release requires and today's environment lacks, or has in another version."""
    project = tomllib.loads(pyproject.read_text())["project"]
    extras = [line for extra in _EXTRAS for line in project["optional-dependencies"][extra]]
    return [line for line in project["dependencies"] + extras if not _installed(Requirement(line))]


def _installed(requirement):
    try:
        return metadata.version(requirement.name) in requirement.specifier
    except metadata.PackageNotFoundError:
        return False


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
