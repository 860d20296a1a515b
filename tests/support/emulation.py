"""Debian roots, wheels and QEMU for the system tests. Roots are cached under build/system."""

import functools
import hashlib
import json
import queue
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.system import apt

CHECKOUT = Path(__file__).parents[2]
CACHE = CHECKOUT / "build/system"


def run(*command, **options):
    """The output of a command that must succeed. Emulators are greedy, so all run politely."""
    done = subprocess.run(
        ["nice", "-n", "15", *map(str, command)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        **options,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout


def cached(name, inputs, build):
    """A folder that `build` fills once for these inputs."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]}"
    if not folder.exists():
        draft = folder.with_suffix(".part")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        build(draft)
        draft.rename(folder)
    return folder


def debian_root(suite, arch, variant, *packages):
    """A Debian tree. The variant "extract" only unpacks, so it runs none of the tree's programs."""
    apt("mmdebstrap", "debian-archive-keyring")

    def build(root):
        run(
            "mmdebstrap",
            f"--variant={variant}",
            f"--arch={arch}",
            f"--include={','.join(packages)}",
            "--dpkgopt=force-unsafe-io",
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
            '--aptopt=Acquire::Check-Valid-Until "false"',
            suite,
            root,
            f"deb {_mirror()} {suite} main",
        )
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")

    return cached(f"{suite}-{arch}", (variant, packages), build)


def python_root(suite, arch):
    return debian_root(suite, arch, "extract", "python3", "libstdc++6", "zlib1g")


def kernel(arch):
    """Trixie's kernel and modules, and a static busybox."""
    return debian_root("trixie", arch, "extract", f"linux-image-{arch}", "busybox-static")


def initramfs(root, linux, init):
    """An archive of `root` that boots into the busybox script `init`."""
    apt("cpio")
    shutil.copy(linux / "usr/bin/busybox", root)
    (root / "init").write_text(init)
    (root / "init").chmod(0o755)
    archive = root.with_suffix(".cpio")
    run("sh", "-c", 'find . | cpio --quiet -o -H newc -O "$0"', archive, cwd=root)
    return archive


class Guest:
    """A running machine's serial console. Its guest answers with JSON, after the word RESULT."""

    def __init__(self, process, log):
        self._process, self._log, self._lines = process, log, queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def result(self, *, after_reboot=False):
        while (line := self._lines.get()) is not None:
            if "RESULT " in line:
                return json.loads(line.partition("RESULT ")[2])
            if "GUEST ENDED" in line and not after_reboot:
                break
        raise AssertionError(f"the guest gave no result:\n{self._log.read_text()[-8000:]}")

    def ask(self, expression):
        """The value of a Python expression, in a guest that takes them."""
        print(expression, file=self._process.stdin, flush=True)
        return self.result()

    def _read(self):
        with self._log.open("w", buffering=1) as console, suppress(ValueError):
            for line in self._process.stdout:
                console.write(line)
                self._lines.put(line)
        self._lines.put(None)


@contextmanager
def running(*qemu, seconds, name=None, ports=()):
    """A machine with no network, but for `ports`: pairs of one on our loopback and the guest's."""
    command = ["nice", "-n", "15", "timeout", seconds, *qemu, "-nographic"]
    # The guest's clock counts instructions, so a busy host cannot trip its time-outs.
    command += ["-icount", "shift=0"]
    forwards = "".join(f",hostfwd=tcp:127.0.0.1:{ours}-:{theirs}" for ours, theirs in ports)
    network = f"user,restrict=on,model=virtio-net-pci{forwards}" if ports else "none"
    with subprocess.Popen(
        [*map(str, command), "-nic", network],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as machine:
        try:
            yield Guest(machine, CACHE / f"{name or qemu[0]}.log")
        finally:
            machine.terminate()


def boot(*qemu, **options):
    """Boot a machine once, and return its guest's result."""
    with running(*qemu, "-no-reboot", **options) as guest:
        return guest.result()


@functools.cache
def wheel():
    """facegate's wheel, built from the checkout as it is now, by way of its source archive."""
    folder = CACHE / "dist"
    shutil.rmtree(folder, ignore_errors=True)
    run(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def _mirror():
    """The Debian mirror that this machine's own apt uses."""
    query = ["apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    if not run(*query):
        run("apt-get", "update")
    return run(*query).split()[0]
