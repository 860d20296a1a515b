"""The REST API through the real command, at 50,000 people and a million events.

The target for a page is 50 ms. The console's processor time is the steadier figure under load.
"""

import secrets
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import psutil
import requests

from facegate.admin import people, tokens
from facegate.admin.roles import Role
from facegate.matching.bundle import Bundle
from facegate.matching.template import Template
from facegate.signing import site_key
from facegate_trainer.pipeline.bundle import build
from facegate_trainer.recipe import load_recipe
from scripts.fixtures import FACES, MODELS, choose_network
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.state import fill_log, fill_people, new_roster
from tests.support.web import console_process, running_door

PEOPLE, EVENTS = 50_000, 1_000_000
REPEATS = 20


def calls(member, cursor):
    def day(ago):
        return f"{datetime.now(UTC) - timedelta(ago):%Y-%m-%dT%H:%M:%SZ}"

    for path in (
        "/people",
        "/people?limit=100",
        "/people?limit=100&cursor=8",
        "/people?limit=100&group=group7",
        "/people?limit=100&q=chloe",
        f"/people/{member}",
        "/people/by-external-id/M1",
        "/schedules",
        "/doors",
        "/events",
        f"/events?cursor={cursor}",
        f"/events?person_id={member}",
        "/events?event=denied",
        "/events?door=Nowhere",
        f"/events?since={day(1)}",
        f"/events?since={day(300)}",
        f"/events?since={day(300)}&until={day(299)}",
    ):
        yield "GET", path, dict
    yield "PUT", "/people/by-external-id/M1", lambda: {"name": "Member"}
    yield "POST", "/people", lambda: {"name": secrets.token_hex()}
    yield "POST", "/doors/local/unlock", dict


def timed(web, process, method, url, body):
    """The median time to the last byte, and the console's mean processor time, in milliseconds."""
    seconds, before = [], sum(process.cpu_times()[:2])
    for _ in range(REPEATS):
        key, start = {"Idempotency-Key": secrets.token_hex()}, time.perf_counter()
        web.request(method, url, json=body() or None, headers=key).raise_for_status()
        seconds.append(time.perf_counter() - start)
    return median(seconds) * 1000, (sum(process.cpu_times()[:2]) - before) * 1000 / REPEATS


def measure(folder, bundle):
    state = folder / "state"
    with new_roster(state, bundle) as roster:
        Facegate(state).ok("enrol", "Member", *sorted((FACES / "s3").iterdir())[:3])
        member = roster.named("Member").id
        people.update(roster, member, {"external_id": "M1"}, actor="bench")
        like = Template.parse(roster.template(member))
        fill_log(roster, EVENTS, fill_people(roster, PEOPLE, like))
        token = tokens.add(roster, "bench", Role.MANAGER, actor="bench")
    with (
        running_door(state, Stage(folder).camera),
        console_process(state) as (process, url),
        requests.Session() as web,
    ):
        web.headers["Authorization"], api = f"Bearer {token}", f"{url}/api/v1"
        cursor = web.get(f"{api}/events").json()["cursor"]
        print(f"{'Elapsed':>8} {'Processor':>10}  Milliseconds for")
        for method, path, body in calls(member, cursor):
            elapsed, processor = timed(web, psutil.Process(process.pid), method, api + path, body)
            print(f"{elapsed:>8.1f} {processor:>10.1f}  {method} {path}")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        choose_network()
        manifest, parts = build(load_recipe("default"), MODELS, liveness=False)
        measure(Path(scratch), Bundle.sign(manifest, parts, site_key(Path(scratch, "key"))))


if __name__ == "__main__":
    main()
