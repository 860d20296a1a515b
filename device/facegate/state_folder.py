"""Where the state folder is when none is named."""

import os
from pathlib import Path

INSTALLED_STATE = Path("/var/lib/facegate")


def default_state() -> Path:
    """$FACEGATE_STATE, else an installed door's folder, else one under the user's home."""
    if chosen := os.environ.get("FACEGATE_STATE"):
        return Path(chosen)
    if INSTALLED_STATE.is_dir():
        return INSTALLED_STATE
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "facegate"
