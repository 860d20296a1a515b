"""`--narrow` runs a benchmark with the vector width of a Raspberry Pi 4, and `--avx2` as on an x86
processor without AVX-512. See narrow.c."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.fixtures import BUILD

_OPENBLAS = {"narrow": "Nehalem", "avx2": "Haswell"}
WIDTH = next((width for width in _OPENBLAS if f"--{width}" in sys.argv), None)


def narrow_if_asked():
    """Start this process again at that width, or end it with a note if that cannot be done."""
    library = BUILD / f"{WIDTH}.so"
    if WIDTH is None or os.environ.get("LD_PRELOAD") == str(library):
        return
    if "cpuid_fault" not in cpu_fact("flags").split() or not shutil.which("cc"):
        print(f"\nSkipped --{WIDTH}: it needs cc, and Linux on an x86 processor that traps CPUID.")
        sys.exit()
    source = Path(__file__).with_suffix(".c")
    options = ["-O2", "-shared", "-fPIC", f"-D{WIDTH.upper()}"]
    subprocess.run(["cc", *options, "-o", library, source], check=True)
    narrow = {"LD_PRELOAD": str(library), "OPENBLAS_CORETYPE": _OPENBLAS[WIDTH]}
    os.execve(sys.executable, sys.orig_argv, os.environ | narrow)


def cpu_fact(name):
    """A line of /proc/cpuinfo, or nothing."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith(name)), "")


def processor():
    """Its name, and what it is being run as."""
    wide = "AVX-512" if "avx512_vnni" in cpu_fact("flags") else "as it is"
    return f"{cpu_fact('model name') or 'This processor'}, {WIDTH or wide}"
