"""`--narrow`: run a benchmark with the vector width of a Raspberry Pi 4. See narrow.c."""

import os
import subprocess
import sys
from pathlib import Path

from scripts.fixtures import BUILD


def narrow_if_asked():
    library = BUILD / "narrow.so"
    if "--narrow" not in sys.argv or os.environ.get("LD_PRELOAD") == str(library):
        return
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
    narrow = {"LD_PRELOAD": str(library), "OPENBLAS_CORETYPE": "Nehalem"}
    os.execve(sys.executable, sys.orig_argv, os.environ | narrow)
