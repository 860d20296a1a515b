"""A target system whose commands run on this machine."""

import subprocess
import sys

from facegate.install.system import HOME, STATE, TargetSystem

# Has a release look for a running installer under the same root as the test.
_UNDER_ROOT = """import pathlib, runpy, sys
from facegate.vault import folder
folder.INSTALL_HOME = pathlib.Path({home!r})
_, module, *sys.argv[1:] = sys.argv[1:]
runpy.run_module(module, run_name="__main__")"""


class Relocated(TargetSystem):
    """Its state folder is under the root, and its one release, `today`, is this checkout."""

    def attempt(self, *command):
        words = [str(self.path(word)) if word.startswith(STATE) else word for word in command]
        if words[0] == f"{HOME}/releases/today/bin/python":
            words[:1] = sys.executable, "-c", _UNDER_ROOT.format(home=str(self.path(HOME)))
        return subprocess.run(["env", *words], capture_output=True, text=True)
