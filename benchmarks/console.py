"""Every console page and API route, through the real command, on a usual and a very large site.

Also the console's memory, and how late the door relocks while the console is swamped.
"""

import re
import secrets
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import psutil
import requests

from benchmarks.report import table
from benchmarks.sites import fill_visitors
from facegate.access.rules import Rules
from facegate.daemon.client import DoorClient
from facegate.formats.dates import today
from facegate.matching.bundle import Bundle
from facegate.matching.template import Template
from facegate.operations.auth import administrators, kiosk, tokens
from facegate.operations.roles import Role
from facegate.signing import site_key
from facegate_trainer.pipeline.bundle import build
from facegate_trainer.recipe import load_recipe
from scripts.fixtures import FACES, MODELS, choose_network
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.state import fill_log, fill_people, new_roster
from tests.support.web import PASSWORD, console_process, running_door

SIZES = ((200, 20_000), (50_000, 1_000_000))  # People, events. One in twenty-five has visited.
UNLOCK_SECONDS = 0.5
CLIENTS = 16


def photos(person):
    return sorted((FACES / person).iterdir())


def timed(request, repeats=3):
    """The median in milliseconds, to the last byte."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        request().raise_for_status()
        seconds.append(time.perf_counter() - start)
    return median(seconds) * 1000


def pages(people, member):
    long_ago = today() - timedelta(300)
    return {
        "Overview": "/",
        "People": "/people",
        "People: the last page": f"/people?start={people - 10}",
        "People: search": "/people?q=chloe+01",
        "People: one group": "/people?group=group7",
        "Add a person": "/people/new",
        "A person": f"/people/{member}",
        "Enrol": f"/people/{member}/face",
        "Camera preview": "/doors/here/preview.jpg",
        "Import": "/people/import",
        "Schedules": "/schedules",
        "Visitors": "/visitors",
        "Groups": "/groups",
        "Log": "/log",
        "Log: one person": "/log?person=person000007",
        "Log: one day long ago": f"/log?since={long_ago}&until={long_ago}",
        "Log: a year's denials": f"/log?event=denied&since={today() - timedelta(400)}",
        "Log: a door with no entries": "/log?door=Nowhere",
        "Health": "/health",
        "Health: checks": "/doors/here/checks",
        "Damaged records": "/health/damage",
        "Settings": "/settings",
        "Alerts": "/settings/alerts",
        "API tokens": "/settings/tokens",
        "Settings: bundles": "/settings/bundle",
        "Administrators": "/settings/administrators",
        "Kiosk settings": "/settings/kiosk",
        "Kiosk screen": "/kiosk/",
        "Kiosk scene": "/kiosk/scene",
        "API: keys": "/api/v1/keys",
        "API: description": "/api/v1/openapi.json",
    }


def changes(web, url, roster, member):
    csrf = re.search(r'name="csrf" value="(.*?)"', web.get(url).text)[1]

    def post(path, files=None, **fields):
        return web.post(url + path, {"csrf": csrf} | fields, files=files)

    def ask():
        question = {"person": member, "nonce": secrets.token_urlsafe()}
        response = web.post(f"{url}/api/v1/checks", json=question)
        assert response.json()["verified"], response.text
        return response

    yield "API: a check, face in view", timed(ask)
    yield "Add a person, then Enrol", timed(lambda: post("/people/new", name=secrets.token_hex()))
    newcomer = roster.add({"name": "Newcomer"}, actor="bench").id
    files = [("photos", (path.name, path.read_bytes())) for path in photos("s6")[:3]]
    yield "Enrol three photos", timed(lambda: post(f"/people/{newcomer}/face/photos", files), 1)
    yield (
        "Erase, then People",
        timed(lambda: post(f"/people/{newcomer}/erase", confirm="Newcomer"), 1),
    )
    sheet = {"sheet": ("people.csv", "name\n" + "".join(f"Row {n}\n" for n in range(1000)))}
    yield "Import 1,000 rows", timed(lambda: post("/people/import", sheet, action="import"), 1)
    yield "Export everyone", timed(lambda: post("/people/export"), 1)
    yield "Export the whole log", timed(lambda: post("/log/export"), 1)


def rest_reads(member):
    since, until = (f"{today() - timedelta(days)}T00:00:00Z" for days in (300, 299))
    people = ["limit=100", "limit=100&cursor=8", "limit=100&group=group7", "limit=100&q=chloe"]
    events = [f"person_id={member}", "event=denied", "door=Nowhere", f"since={since}&until={until}"]
    yield from (f"people?{query}" for query in people)
    yield from (f"people/{member}", "events")
    yield from (f"events?{query}" for query in events)
    yield from ("visitors", "visitors?state=over", "groups", "schedules", "doors", "alerts")


def rest(url, token, member):
    with requests.Session() as api:
        api.headers["Authorization"] = f"Bearer {token}"
        for path in rest_reads(member):
            label = f"REST: GET {path}".replace(member, "ID")
            yield label, timed(partial(api.get, f"{url}/api/v1/{path}"))

        def send(method, path, **body):
            """A `{}` in the path, and a name in the body, are new each time."""
            unique = secrets.token_hex(4)
            body = {"name": f"Made {unique}"} | body if method != "DELETE" else None
            return api.request(method, f"{url}/api/v1/{path.format(unique)}", json=body)

        end = (datetime.now(UTC) + timedelta(hours=2)).isoformat()
        yield "REST: add a person", timed(partial(send, "POST", "people"))
        yield "REST: sync a person", timed(partial(send, "PUT", "people/by-external-id/{}"))
        yield "REST: add a visitor", timed(partial(send, "POST", "visitors", end=end))
        made = [send("POST", "people").json()["id"] for _ in range(3)]
        yield "REST: erase a person", timed(lambda: send("DELETE", f"people/{made.pop()}"))


def swamp(urls, cookies, seconds):
    def client(number):
        with requests.Session() as web:
            while time.monotonic() < end:
                number += 1
                web.get(urls[number % len(urls)], cookies=cookies).raise_for_status()

    end = time.monotonic() + seconds
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(client, range(CLIENTS)))


def latest_relock(door, go_on):
    """By the door's own loop. On a Pi, the kernel's timer drops the relay whatever that does."""
    events, late = door.events(), []
    next(events)
    while go_on(len(late)):
        door.unlock("bench")
        on = next(event for event in events if event and event.event == "relay_on")
        off = next(event for event in events if event and event.event == "relay_off")
        late.append(off.time - on.time - UNLOCK_SECONDS)
    events.close()
    return max(late) * 1000


def megabytes(process):
    memory = psutil.Process(process.pid).memory_full_info()
    return getattr(memory, "pss", memory.rss) / 2**20


def measure(folder, bundle, people, events):
    state, stage, door = folder / "state", Stage(folder), DoorClient(folder / "state")
    with new_roster(state, bundle) as roster:
        Facegate(state).ok("enrol", "Member", *photos("s3")[:3])
        member = roster.named("Member").id
        like = Template.parse(roster.template(member))
        fill_log(roster, events, fill_people(roster, people, like))
        fill_visitors(roster, people // 25)
        administrators.set_password(roster, "admin", PASSWORD, actor="test")
        with (
            running_door(state, stage.camera, rules=Rules(unlock_seconds=UNLOCK_SECONDS)),
            console_process(state) as (process, url),
            requests.Session() as web,
        ):
            web.headers["Authorization"] = f"Bearer {kiosk.add(roster, 'a', actor='bench')}"
            form, paths = {"user": "admin", "password": PASSWORD}, pages(people, member)
            yield "Sign in, then Overview", timed(lambda: web.post(f"{url}/sign-in", form))
            for name, path in paths.items():
                yield name, timed(lambda path=path: web.get(url + path))
            yield from rest(url, tokens.add(roster, "bench", Role.OWNER, actor="bench"), member)
            stage.show(photos("s3")[3], door)
            yield from changes(web, url, roster, member)
            stage.show(None, door)
            yield "Memory at rest after those (MB)", megabytes(process)
            yield "Latest relock, console idle", latest_relock(door, lambda done: done < 6)
            urls = [url + path for path in paths.values() if not path.startswith("/api/")]
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                load = pool.submit(swamp, urls, web.cookies.get_dict(), 6)
                yield (
                    f"Latest relock, {CLIENTS} clients",
                    latest_relock(door, lambda _: not load.done()),
                )
                load.result()
            yield "Memory after that load (MB)", megabytes(process)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        choose_network()
        manifest, parts = build(load_recipe("default"), MODELS, liveness=False)
        bundle = Bundle.sign(manifest, parts, site_key(Path(scratch, "key")))
        columns = [dict(measure(Path(scratch, str(size[0])), bundle, *size)) for size in SIZES]
    header = ["ms, at people and events", *(f"{p:,} and {e:,}" for p, e in SIZES)]
    table(header, ([name, *(f"{each[name]:,.1f}" for each in columns)] for name in columns[0]))


if __name__ == "__main__":
    main()
