"""Debian packages for the system tests."""

import os
import shutil
import subprocess


def apt(*packages):
    """Install whichever of these packages is missing."""
    assert shutil.which("apt-get"), f"The system tests need Debian or Ubuntu, for {packages}"
    missing = [package for package in packages if not _installed(package)]
    if not missing:
        return
    root = [] if os.geteuid() == 0 else ["sudo"]
    apt_get = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    apt_get += ["-o", "DPkg::Lock::Timeout=600"]
    subprocess.run([*apt_get, "update"], check=True)
    subprocess.run([*apt_get, "install", "-y", "--no-install-recommends", *missing], check=True)


def _installed(package):
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True).stdout == "installed"
