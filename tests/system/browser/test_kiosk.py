"""The kiosk's screen, with the example application and with one that fails."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from facegate.operations.auth import kiosk
from tests.support.browser import (
    KIOSK,
    ROOT,
    SHOTS,
    has_shown,
    shows,
)
from tests.support.waiting import wait_until


def test_the_kiosk_accepts_a_member_and_refuses_a_stranger(site, page, inspect, faces, tmp_path):
    site.cli.ok("enrol", "Ada Sample", *faces[1][:3], "--card", "101")
    port = site.url.rpartition(":")[2]
    page.goto(site.cli.ok("kiosk", "screen", "--port", port).out)
    shows(page, "Welcome")
    inspect("kiosk-idle", KIOSK)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        app_port = spare.getsockname()[1]
    start, app = tmp_path / "start.html", f"http://127.0.0.1:{app_port}/"
    site.cli.ok("kiosk", "screen", "--port", port, "--app", app, "--out", start)
    shows(page, "no longer connected")
    page.goto(start.as_uri())
    shows(page, "Out of service")
    with example_application(site, app_port):  # It starts after the screen, as it may at boot.
        clock = page.frame_locator("iframe")

        def clock_in(photo):
            site.show(photo)
            expect(page.locator("body")).to_have_attribute("data-phase", "idle")
            expect(clock.get_by_label("Card number")).to_be_focused()
            page.keyboard.type("101\n\n")  # With no click, and a second Enter.

        clock_in(None)
        expect(page.get_by_role("heading", name="look at the camera")).to_be_visible()
        wait_until(lambda: page.locator("#preview").evaluate("image => image.naturalWidth"))
        inspect("kiosk-checking", KIOSK)
        page.set_viewport_size(KIOSK)
        page.keyboard.press("Enter")
        site.show(faces[1][3])
        has_shown(page, "Thank you, Ada Sample")
        page.screenshot(path=SHOTS / "kiosk-accepted.png", animations="disabled")
        expect(clock.get_by_role("status")).to_contain_text("Ada Sample clocked in")
        expect(page.locator("body")).to_have_attribute("data-phase", "idle")
        page.screenshot(path=SHOTS / "kiosk-application.png")
        expect(clock.get_by_role("status")).to_be_empty()

        clock_in(faces[2][0])
        has_shown(page, "Not recognised")
        page.screenshot(path=SHOTS / "kiosk-refused.png", animations="disabled")
        words = page.locator("#stage > [role]").bounding_box()
        assert 0 <= words["y"] <= KIOSK["height"] - words["height"]
        expect(clock.get_by_role("status")).to_contain_text("Not recognised")

        site.cli.ok("kiosk", "remove", "time-clock")
        clock_in(None)
        expect(clock.get_by_role("status")).to_have_text("Out of order: please ask for help.")
    assert not any(map(str.isdigit, "".join(page.evaluate("[...shown]"))))
    assert not site.door.parts.relay.history
    page.goto(f"{site.url}/people")
    expect(page).to_have_url(f"{site.url}/set-up")


def test_digits_left_behind_and_a_restart_during_a_check_hold_nobody_up(site, page, faces):
    site.cli.ok("enrol", "Ada Sample", *faces[1][:3], "--card", "101")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    card = page.frame_locator("iframe").get_by_label("Card number")
    site.show(None)
    with example_application(site, port):
        link = kiosk.screen_link(site.roster, f"http://127.0.0.1:{port}/", actor="test")
        page.goto(site.url + link)
        expect(card).to_be_focused()
        page.keyboard.type("12")
        expect(card).to_have_value("12")
        expect(card).to_have_value("", timeout=20_000)
        page.keyboard.type("101\n")
        expect(page.get_by_role("heading", name="look at the camera")).to_be_visible()
    has_shown(page, "Cancelled")
    site.cli.ok("kiosk", "remove", "time-clock")
    with example_application(site, port):
        wait_until(lambda: page.keyboard.press("Shift") or card.is_visible(), 25, every=0.5)


class Application(BaseHTTPRequestHandler):
    """Answers with its server's `status`, and drops the connection when its form is sent."""

    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def do_GET(self):
        self.server.visits += 1
        self.do_HEAD()
        self.wfile.write(b"<form method=post><button>Go</button></form>")

    def do_POST(self):
        self.close_connection = True


@pytest.fixture
def application(office, page):
    with ThreadingHTTPServer(("127.0.0.1", 0), Application) as server:
        server.status, server.visits = 200, 0
        threading.Thread(target=server.serve_forever).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        try:
            page.goto(office.url + kiosk.screen_link(office.roster, address, actor="test"))
            expect(page.frame_locator("iframe").get_by_role("button")).to_be_visible()
            yield server
        finally:
            server.shutdown()


def test_a_proxys_502_is_out_of_service_until_it_is_over(application, page, inspect):
    application.status = 502
    shows(page, "Out of service")
    inspect("kiosk-out-of-service", KIOSK)
    application.status = 200
    expect(page.frame_locator("iframe").get_by_role("button", name="Go")).to_be_visible()


def test_a_first_page_that_was_typed_on_is_loaded_afresh(application, page):
    visits = application.visits
    page.keyboard.type("12")
    for _ in range(60):  # Looking at the page would count as using it.
        if application.visits == visits:
            page.wait_for_timeout(1000)
    assert application.visits > visits


def test_the_application_comes_back_after_a_restart_that_no_probe_saw(application, page):
    visits = application.visits
    page.frame_locator("iframe").get_by_role("button").click()
    for _ in range(35):  # While someone is using the frame, it stays where it is.
        page.keyboard.press("a")
        page.wait_for_timeout(1000)
    assert application.visits == visits
    # Looking at the page would count as using it, which holds off the return.
    for _ in range(90):
        if application.visits == visits:
            page.wait_for_timeout(1000)
    assert application.visits > visits
    expect(page.frame_locator("iframe").get_by_role("button", name="Go")).to_be_visible()


@contextmanager
def example_application(site, port):
    settings = {
        "KIOSK_API": f"{site.url}/api/v1",
        "KIOSK_TOKEN": site.cli.ok("kiosk", "add", "time-clock").out.strip(),
        "KIOSK_KEY": site.cli.ok("kiosk", "key").out,
    }
    command = [sys.executable, "-m", "flask", "--app", ROOT / "examples/time_clock.py", "run"]
    with subprocess.Popen([*command, "--port", str(port)], env=os.environ | settings) as process:
        try:
            yield
        finally:
            process.terminate()
