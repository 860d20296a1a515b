"""`make try`, with recordings of a live face and of a printed photo in place of a webcam."""

import os
import subprocess
import sys
from pathlib import Path

import cv2

from facegate import Verifier
from facegate.daemon.client import DoorClient
from facegate.hardware.recording import play
from tests.support.visits import room_of
from tests.support.waiting import wait_until

ROOT = Path(__file__).resolve().parents[2]


def test_a_newcomer_is_accepted_a_photo_refused_and_nothing_kept(
    live_bundle_path, shared_data, tmp_path
):
    camera, home = tmp_path / "camera", tmp_path / "home"
    home.mkdir()

    # The recording loops, so it must be too long for the door to notice that.
    (live := tmp_path / "live").mkdir()
    for number, frame in enumerate(play(shared_data / "clips" / "d14.mp4")):
        cv2.imwrite(str(live / f"{number:04}.jpg"), frame)

    def show(folder):
        (tmp_path / "next").symlink_to(folder)
        (tmp_path / "next").replace(camera)

    def prompted(words):
        said = ""
        while not said.endswith(words):
            said += (letter := visit.stdout.read(1))
            assert letter, said
        return said

    def press_enter():
        print(file=visit.stdin, flush=True)

    # A recording cannot turn as asked, so the door sees the empty room first.
    (empty := tmp_path / "empty").mkdir()
    cv2.imwrite(str(empty / "0000.jpg"), room_of(Verifier.load(live_bundle_path), [frame]))
    show(empty)
    places = dict.fromkeys(("HOME", "TMPDIR", "FACEGATE_SITE_KEY", "FACEGATE_STATE"), str(home))
    with subprocess.Popen(
        [sys.executable, "-m", "scripts.try", "--camera", camera],
        cwd=ROOT,
        env=os.environ | places | {"BROWSER": "true"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as visit:
        prompted("to enrol. ")
        [state] = home.glob("facegate-try-*/state")
        wait_until(lambda: DoorClient(state).status().doorway == "known")
        show(live)
        press_enter()
        prompted("to be checked. ")
        press_enter()
        assert '"liveness": true' in prompted("and press Enter. ")
        show(shared_data / "nuaa/print/0001/0001_00_00_01")
        press_enter()
        assert "Refused" in prompted("to finish. ")
        visit.terminate()
        assert "Everything has been deleted" in visit.stdout.read()
    assert not list(home.iterdir())


def test_a_signal_that_interrupts_no_read_still_ends_a_prompt():
    """One that another thread takes is like one that lands just before the read."""
    program = """
import importlib, signal, threading
visit = importlib.import_module("scripts.try")
signal.signal(signal.SIGTERM, visit.interrupt)
threading.Timer(0.3, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
try:
    visit.wait_for_enter("")
except KeyboardInterrupt:
    signal.raise_signal(signal.SIGTERM)  # A second one must not cut the clearing up short.
    raise SystemExit(7)
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, stdin=subprocess.PIPE) as run:
        assert run.wait(60) == 7
