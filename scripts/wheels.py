"""Gather the wheels that a Pi with no network needs: python -m scripts.wheels trixie FOLDER"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from facegate.install.release import EXTRAS

CHECKOUT = Path(__file__).resolve().parents[1]
SYSTEMS = {"bookworm": ("3.11", 36), "trixie": ("3.13", 41)}  # Python, and glibc's minor version.


def pi_options(os_release: str) -> list[str]:
    """Make pip choose for that Raspberry Pi OS, whatever this machine is."""
    python, glibc = SYSTEMS[os_release]
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
    return [
        "--only-binary=:all:",
        f"--python-version={python}",
        *(f"--platform={platform}_aarch64" for platform in platforms),
        # Required, not just constrained: pip on a Mac would skip what is marked for Linux.
        f"--requirement={CHECKOUT}/firmware_config/pins-{os_release}.txt",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("os_release", choices=SYSTEMS)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    pip = [sys.executable, "-m", "pip", "--quiet"]
    with tempfile.TemporaryDirectory() as built:
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", built, CHECKOUT], check=True)
        (wheel,) = Path(built).iterdir()
        for older in args.folder.glob("facegate-*.whl"):
            older.unlink()
        wanted = [*pi_options(args.os_release), f"{wheel}[{EXTRAS}]"]
        subprocess.run([*pip, "download", "--dest", args.folder, *wanted], check=True)
    print(f"On the Pi: sudo facegate upgrade {args.folder.name}")


if __name__ == "__main__":
    main()
