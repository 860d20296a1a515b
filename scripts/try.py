"""Try the kiosk at this computer's webcam: enrol, be accepted, and see your photo refused.

It runs the real daemon, console and API on a temporary folder, which it deletes at the end.
"""

import argparse
import json
import os
import secrets
import select
import signal
import sys
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from urllib.request import Request, urlopen

import jwt

from facegate.daemon.config import DoorConfig
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.ipc.control_messages import Gathered
from facegate.daemon.temporary import in_background
from facegate.errors import FaceError, FacegateError
from facegate.hardware.settings import CameraSettings
from facegate.matching.bundle import Bundle
from facegate.operations import bundles, faces
from facegate.operations.auth import administrators, kiosk
from facegate.records import Roster
from facegate.signing import site_key
from facegate.vault import Vault
from facegate.web.app import create_app
from facegate.web.context import AppContext
from facegate.web.server import on_loopback
from facegate.web.wording import sentence
from facegate_trainer.networks.sources import fetch, needed
from facegate_trainer.pipeline.bundle import build
from facegate_trainer.recipe import load_recipe
from scripts.fixtures import MODELS, choose_network

NAME = "Visitor"
ACTOR = "try"

stopping = threading.Event()


def main():
    parser = argparse.ArgumentParser(prog="make try", description=__doc__)
    parser.add_argument("--camera", default="auto", help="a device, a video or a folder of frames")
    args = parser.parse_args()
    # Closing the terminal must also leave nothing.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, interrupt)
    try:
        fetch(MODELS, needed(choose_network()))  # The spoof check's weights are in no package.
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="facegate-try-"))
            try:
                visit(*start(stack, Path(folder), args.camera))
            finally:
                stopping.set()
    except FacegateError as error:
        sys.exit(f"make try: {error}")
    except (KeyboardInterrupt, EOFError):
        print()
    print("Everything has been deleted.")


def interrupt(*_):
    """End the visit, but never the clearing up after it."""
    if not stopping.is_set():
        stopping.set()
        raise KeyboardInterrupt


def wait_for_enter(prompt):
    """Unlike `input`, this notices a signal that came just before it, or to another thread."""
    print(prompt, end="", flush=True)
    while not stopping.is_set():
        if select.select([sys.stdin], [], [], 0.1)[0]:
            if not (typed := os.read(sys.stdin.fileno(), 1)):
                raise EOFError
            if typed == b"\n":
                return
    raise KeyboardInterrupt


def start(stack, folder, camera):
    manifest, parts = build(load_recipe("default"), MODELS, liveness=True)
    roster = stack.enter_context(Roster(Vault.create(folder / "state")))
    bundles.install(roster, Bundle.sign(manifest, parts, site_key(folder / "key")), actor=ACTOR)
    config = DoorConfig(camera=CameraSettings(source=camera, loop=True))
    status = stack.enter_context(in_background(DoorProcess(roster.vault.state, config))).status()
    if not status.camera_ok:
        raise FacegateError(
            f"{status.alarms.get('camera')}. On a Mac, let the terminal use the camera"
        )
    site = AppContext(roster)
    return site, stack.enter_context(on_loopback(create_app(site), 0))


def visit(site, url):
    screen = url + kiosk.screen_link(site.roster, None, actor=ACTOR)
    code = administrators.issue_code(site.roster, "admin", actor=ACTOR)
    print(
        f"\nThe kiosk's screen is opening in your browser. Keep it beside this window.\n  {screen}"
    )
    print(f"The console is at {url}/, and its one-time code is {code}.\nCtrl-C ends the visit.")
    webbrowser.open(screen)
    person = site.roster.add({"name": NAME}, actor=ACTOR)
    wait_for_enter(
        "\n1. Sit an arm's length from the camera, in good light. The screen will ask you to turn\n"
        "   your head, which also proves that you are no picture. Press Enter to enrol. "
    )
    while not enrol(site, person):
        wait_for_enter("   Press Enter to try again. ")
    token = kiosk.add(site.roster, "try", actor=ACTOR)
    wait_for_enter("\n2. Look at the camera, and press Enter to be checked. ")
    check(site, url, token)
    wait_for_enter(
        "\n3. Hold up a photo of yourself, with your own face out of view, and press Enter. "
    )
    check(site, url, token)
    while True:
        wait_for_enter("\nPress Enter for another check, or Ctrl-C to finish. ")
        check(site, url, token)


def enrol(site, person):
    try:
        for step in site.door.gather():
            if isinstance(step, Gathered):
                site.jobs.run(faces.enrol, person.id, step, mode="replace", actor=ACTOR)
            else:
                site.screen.show("checking", sentence(step.guidance), step.fraction)
    except FaceError as error:
        print(f"   Not enrolled: {error}.")
        return False
    finally:
        site.screen.show("idle")
    print("   Enrolled.")
    return True


def check(site, url, token):
    """Ask as any application would."""
    question = json.dumps({"person": NAME, "nonce": secrets.token_urlsafe()}).encode()
    request = Request(f"{url}/api/v1/checks", question, {"Authorization": f"Bearer {token}"})
    with urlopen(request) as response:
        answer = json.load(response)
    if answer["verified"]:
        key = jwt.Key.load(site.assertions.public_pem(), "ES256")
        claims = jwt.decode(answer["assertion"], key, audience="try")
        print(f"   Accepted. The signed assertion says: {json.dumps(claims)}")
    else:
        print(f"   Refused ({answer['reason']}). {answer['message']}")


if __name__ == "__main__":
    main()
