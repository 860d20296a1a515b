"""The command that adds an optional part of facegate, for the way this copy was installed."""

import json
import shlex
import sys
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname


def install_command(extra: str) -> str:
    """The command that adds an extra, from where `direct_url.json` says facegate came."""
    try:
        installed = metadata.distribution("facegate")
        version, recorded = installed.version, installed.read_text("direct_url.json")
    except metadata.PackageNotFoundError:  # It runs from a source folder, on the path.
        return shlex.join([sys.executable, "-m", "pip", "install", f".[{extra}]"])
    wanted = (
        _requirement(extra, json.loads(recorded)) if recorded else [f"facegate[{extra}]=={version}"]
    )
    if (installed.read_text("INSTALLER") or "").strip() == "uv":  # Its environments have no pip.
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *wanted])
    return shlex.join([sys.executable, "-m", "pip", "install", *wanted])


def _requirement(extra: str, origin: dict[str, Any]) -> list[str]:
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        return [f"facegate[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    if urlsplit(url).scheme != "file":
        return [f"facegate[{extra}] @ {url}"]
    path = Path(url2pathname(urlsplit(url).path))
    if not path.exists():  # With the package in place, its name alone adds what the extra needs.
        return [f"facegate[{extra}]"]
    return ["-e"] * origin.get("dir_info", {}).get("editable", False) + [f"{path}[{extra}]"]
