"""The default bundle decides alike on each runtime and processor that a door may have."""

import json
import platform
import shutil
import sys
from pathlib import Path
from statistics import fmean, pstdev

import pytest

from scripts.wheels import SYSTEMS, pi_options
from tests.support.emulation import CHECKOUT, cached, python_root, run
from tests.support.system import apt

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86 is the reference")

PIP = (sys.executable, "-m", "pip", "install", "--quiet", "--no-compile")
SHARED_LIBRARIES = ("cryptography", "msgspec", "pillow")
# LiteRT crashes unless the processor that it reads about is the one that it runs on.
CPUINFO = "".join(
    f"processor\t: {core}\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n"
    "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"
    for core in range(4)
)


@pytest.fixture(scope="module")
def decide(request, models):
    """With the spoof check, if its weights are here."""
    has_weights = any(models.glob("*MiniFASNetV2.pth"))
    bundle = request.getfixturevalue("live_bundle_path" if has_weights else "bundle_path")
    script = Path(__file__).with_name("guests") / "decide.py"

    def decide(people, enrolled, *python, site=""):
        listing = json.dumps([[str(photo) for photo in photos] for photos in people])
        search = f"PYTHONPATH={CHECKOUT}/device:{site}"
        return json.loads(run("env", search, *python, "-B", script, bundle, listing, enrolled))

    return decide


def assert_alike(ours, theirs):
    """Runtimes round int8 differently, so only a score that touches the threshold may cross it."""
    scores = ours["scores"]
    assert set(ours["accepted"].values()) == {True, False}
    assert (theirs["refused"], theirs["live"]) == (ours["refused"], ours["live"])
    gaps = [theirs["scores"][claim] - score for claim, score in scores.items()]
    crossed = [claim for claim in scores if theirs["accepted"][claim] != ours["accepted"][claim]]
    margins = [round(abs(scores[claim] - ours["threshold"]), 4) for claim in crossed]
    bias, spread = fmean(gaps), pstdev(gaps)
    print(f"{len(scores)} claims; scores move {bias:+.3f} ± {spread:.3f}; crossed from {margins}")
    assert abs(bias) < 0.01
    assert spread < 0.025
    assert max(margins, default=0) < 0.04
    assert len(crossed) <= max(1, len(scores) // 1000)


def test_tflite_runtime_decides_as_litert_does(decide, faces):
    wanted = ("tflite-runtime==2.14.0", "numpy<2", "opencv-python-headless<4.12", *SHARED_LIBRARIES)
    options = ("--only-binary=:all:", "--python-version=3.11")
    site = cached("tflite", wanted, lambda site: run(*PIP, "--target", site, *options, *wanted))
    root = python_root("bookworm", "amd64")  # For Python 3.11, whichever this machine has.
    libraries = f"{root}/lib/x86_64-linux-gnu:{root}/usr/lib/x86_64-linux-gnu"
    loader = (root / "lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "--library-path", libraries)

    ours = decide(faces, 3, sys.executable)
    theirs = decide(faces, 3, *loader, root / "usr/bin/python3.11", site=site)
    assert (ours["interpreter"], theirs["interpreter"]) == ("ai_edge_litert", "tflite_runtime")
    assert_alike(ours, theirs)


@pytest.mark.parametrize(("os_release", "numpy"), [("bookworm", "1.24.2"), ("trixie", "2.2.4")])
def test_a_pi_decides_as_x86_does(decide, faces, tmp_path, os_release, numpy):
    apt("qemu-user-static")
    run(sys.executable, "-m", "scripts.wheels", os_release, tmp_path / "wheels", cwd=CHECKOUT)
    (ours,) = (tmp_path / "wheels").glob("facegate-*.whl")
    site, root = tmp_path / "site", python_root(os_release, "arm64")
    offline = ("--no-index", "--find-links", ours.parent, *pi_options(os_release))
    run(*PIP, "--target", site, *offline, f"{ours}[pi,console,fleet]")
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(CPUINFO)

    python = SYSTEMS[os_release][0]
    qemu = ("qemu-aarch64-static", "-cpu", "cortex-a72", "-L", root)
    people = [faces[person][:3] for person in (1, 2, 3, 5, 12, 14)]  # A frame takes seconds here.
    theirs = decide(people, 1, *qemu, root / f"usr/bin/python{python}", site=site)
    shutil.rmtree(site)
    assert theirs["platform"] == ["aarch64", python, numpy]
    assert_alike(decide(people, 1, sys.executable), theirs)
