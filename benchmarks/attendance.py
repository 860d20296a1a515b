"""Attendance and the roll call through each interface, for 5,000 people and ten times that.

Each person comes in and leaves on five days in seven, and a tenth work nights. The log holds the
month that is asked for and the week before it, and each passage has its door opening and closing.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from functools import partial
from pathlib import Path

from benchmarks.report import table
from facegate.formats.dates import midnight, today
from facegate.operations.roles import Role
from facegate.vault import LogEntry
from tests.support.rest import Api
from tests.support.state import fill_people, new_roster
from tests.support.web import Console

DAYS = 30


def fill(roster, people):
    rng, ids = random.Random(people), fill_people(roster, people)
    roster.vault.log.set_limit(10**8)
    roster.vault.log_database.run("PRAGMA cache_size = -500000")  # Only to fill it sooner.
    for ago in range(DAYS + 6, -1, -1):
        start, entries = midnight(today(), -ago), []
        for number, person in enumerate(ids):
            if (number + ago) % 7 < 5:
                came = start + ((21 if number % 10 == 0 else 7) + 2 * rng.random()) * 3600
                details = {"door": "Front"}
                granted = details | {"factors": "card+face", "score": rng.random()}
                entries.append(LogEntry("granted", person, "door", granted, came))
                entries.append(LogEntry("left", person, "door", details, came + 30_000))
                for after, event in (2, "door_open"), (5, "door_closed"):
                    entries.append(LogEntry(event, None, "door", details, came + after))
                    entries.append(LogEntry(event, None, "door", details, came + 30_000 + after))
        roster.vault.log.extend(sorted(entries, key=lambda entry: entry.time))
    roster.vault.log_database.close()


def jobs(roster):
    since = str(today() - timedelta(DAYS - 1))
    console = Console(roster)
    api = Api(console, Role.VIEWER)

    def command(*arguments):
        line = [sys.executable, "-m", "facegate", "--state", roster.state, *arguments]
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)

    def get(path, **query):
        return api.client.get(f"/api/v1{path}", query_string=query).json

    def every_page():
        cursor = ""
        while cursor is not None:
            cursor = get("/attendance", since=since, cursor=cursor)["cursor"]

    yield "`attendance --csv`, a month", partial(command, "attendance", "--since", since, "--csv")
    yield "`attendance`, a month", partial(command, "attendance", "--since", since)
    yield "REST: a month, every page", every_page
    yield "Console: a month, one page", partial(console.page, "/attendance", since=since)
    yield "Console: export a month", lambda: console.post("/attendance/export", since=since).data
    yield "`roll-call`", partial(command, "roll-call")
    yield "REST: the roll call", partial(get, "/roll-call")
    yield "Console: the roll call", partial(console.page, "/roll-call")


def timed(job):
    start, used = time.perf_counter(), sum(os.times()[:4])
    job()
    return time.perf_counter() - start, sum(os.times()[:4]) - used


def main():
    sizes, rows = [int(size) for size in sys.argv[1:]] or [5_000, 50_000], {}
    for people in sizes:
        with tempfile.TemporaryDirectory() as folder, new_roster(Path(folder, "state")) as roster:
            fill(roster, people)
            for label, job in jobs(roster):
                elapsed, used = min(timed(job) for _ in range(3 if people <= 5_000 else 1))
                rows.setdefault(label, []).append(f"{elapsed:.2f} ({used:.2f})")
    header = ["Seconds elapsed (and of processor)", *(f"{people:,} people" for people in sizes)]
    table(header, ([label, *seconds] for label, seconds in rows.items()))


if __name__ == "__main__":
    main()
