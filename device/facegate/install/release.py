"""Releases: one virtual environment for each version, beside a link to the current one."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facegate.install.system import CURRENT, HOME, SETTINGS, STATE, InstallError, TargetSystem, say

EXTRAS = "pi,console,fleet"

_RELEASES = f"{HOME}/releases"
_STAGING = f"{HOME}/staging"
_WHEEL = "facegate-*.whl"


def current(system: TargetSystem) -> str | None:
    link = system.path(CURRENT)
    return link.readlink().name if link.is_symlink() else None


def program(name: str) -> str:
    return f"{_RELEASES}/{name}/bin/facegate"


def is_wheelhouse(source: Path) -> bool:
    return source.is_dir() and not (source / "pyproject.toml").exists()


def build(system: TargetSystem, source: Path, *, offline: bool) -> str:
    """Make a release from a checkout, a wheel or a folder of wheels, and return its name.

    The current release is untouched, and a release that fails to build leaves nothing behind.
    """
    with _staged(system, source, offline=offline) as wheel:
        version, digest = wheel.name.split("-")[1], hashlib.sha256(wheel.read_bytes()).hexdigest()
        name = f"{version}-{digest[:8]}-{system.os_release}"
        if name == current(system):
            return name
        say(f"Installing facegate {version} and its libraries")
        pins = _pins(wheel, system.os_release)
        system.path(f"{_STAGING}/pins.txt").write_bytes(pins)
        folder = f"{_RELEASES}/{name}"
        try:
            _make_environment(system, folder)
            system.run(
                f"TMPDIR={_STAGING}",
                *(f"{folder}/bin/python", "-m", "pip", "install", "--quiet", "--no-cache-dir"),
                *("--only-binary=:all:", f"--constraint={_STAGING}/pins.txt"),
                *(("--no-index", f"--find-links={_STAGING}") if offline else ()),
                f"{_STAGING}/{wheel.name}[{EXTRAS}]",
            )
            system.run(program(name), "--version")
        except BaseException:
            shutil.rmtree(system.path(folder), ignore_errors=True)
            raise
    return name


def activate(system: TargetSystem, name: str) -> None:
    """Make a release current, with the units and rules that came with it."""
    for line in system.run(program(name), "install", "--files-only").splitlines():
        say(line)
    make_current(system, name)
    system.run("systemd-sysusers", "/etc/sysusers.d/facegate.conf")
    system.run("install", "-d", "-m0700", "-ofacegate", "-gfacegate", STATE)
    system.run("install", "-d", "-m0755", "-oroot", "-gfacegate", SETTINGS)
    if system.live:
        system.run("systemctl", "daemon-reload")
        system.run("udevadm", "control", "--reload")
        system.attempt("systemctl", "restart", "systemd-modules-load")
        system.run("udevadm", "trigger", "--settle", "-sleds", "-sgpio", "-sdma_heap")


def make_current(system: TargetSystem, name: str) -> None:
    """Point the link at a release. After a power cut it names this one or the last, whole."""
    link = system.path(CURRENT)
    draft = link.with_name("next")
    draft.unlink(missing_ok=True)
    draft.symlink_to(f"releases/{name}")
    system.run("sync", "--file-system", HOME)
    draft.replace(link)
    system.run("sync", HOME)


def remove_others(system: TargetSystem) -> None:
    for folder in system.path(_RELEASES).iterdir():
        if folder.name != current(system):
            shutil.rmtree(folder)


@contextmanager
def staging(system: TargetSystem) -> Iterator[str]:
    """A temporary folder on the card. Trixie keeps /tmp in memory, of which a Zero has little."""
    shutil.rmtree(system.path(_STAGING), ignore_errors=True)
    system.path(_STAGING).mkdir()
    try:
        yield _STAGING
    finally:
        shutil.rmtree(system.path(_STAGING), ignore_errors=True)


@contextmanager
def _staged(system: TargetSystem, source: Path, *, offline: bool) -> Iterator[Path]:
    """facegate's wheel, with any that came beside it, where the system's own pip can see them."""
    if not source.exists():
        raise InstallError(
            f"{source} does not exist", "name a checkout, a wheel or a folder of them"
        )
    with staging(system):
        folder = system.path(_STAGING)
        if source.is_file() or is_wheelhouse(source):
            for wheel in [source] if source.is_file() else source.glob("[!.]*.whl"):
                shutil.copyfile(wheel, folder / wheel.name)
        elif offline:
            raise InstallError(f"{source} is a checkout", "run its install.sh, or give wheels")
        else:
            _build_wheel(system, source)
        wheels = list(folder.glob(_WHEEL))
        if len(wheels) != 1:
            raise InstallError(
                f"{source} holds {len(wheels)} wheels named {_WHEEL}", "it needs one"
            )
        yield wheels[0]


def _build_wheel(system: TargetSystem, checkout: Path) -> None:
    say("Building facegate's wheel")
    copy = system.path(f"{_STAGING}/checkout")
    for name in ("device", "trainer"):
        shutil.copytree(checkout / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copyfile(checkout / name, copy / name)
    system.run("python3", "-m", "venv", f"{_STAGING}/tools")
    system.run(
        *(f"{_STAGING}/tools/bin/pip", "wheel", "--quiet", "--no-cache-dir", "--no-deps"),
        *(f"--wheel-dir={_STAGING}", f"{_STAGING}/checkout"),
    )


def _pins(wheel: Path, os_release: str) -> bytes:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return archive.read(f"facegate/install/shipped/firmware_config/pins-{os_release}.txt")
    except zipfile.BadZipFile:
        raise InstallError(f"{wheel.name} is damaged", "copy it again") from None
    except KeyError:
        raise InstallError(f"{wheel.name} does not support {os_release}", "use another") from None


def _make_environment(system: TargetSystem, folder: str) -> None:
    """Make a virtual environment that sees apt's packages, for picamera2.

    It starts with hard links to the current release's libraries, which pip replaces and never
    writes through. So an upgrade is quick, and needs only the wheels that have changed.
    """
    shutil.rmtree(system.path(folder), ignore_errors=True)
    venv = ("python3", "-m", "venv", "--system-site-packages", folder)
    if not (current(system) or "").endswith(system.os_release):
        system.run(*venv)
        return
    system.run(*venv, "--without-pip")
    shutil.copytree(
        system.path(CURRENT) / "lib",
        system.path(folder) / "lib",
        symlinks=True,
        ignore=shutil.ignore_patterns("facegate*"),
        copy_function=os.link,
        dirs_exist_ok=True,
    )
