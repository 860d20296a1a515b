"""The time from logging an alarm or an event until a receiver on loopback has it.

The service is a process of its own. One more webhook answers a byte at a time throughout.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import table
from facegate.certificates import own_certificate
from facegate.operations import alerts
from facegate.vault import LogEntry
from tests.support.receivers import mail_server, receiver
from tests.support.state import new_roster
from tests.support.waiting import wait_until

TRIES = 20


def measure(log, hook, mail):
    def posted(feed, door):
        messages = (json.loads(body) for body in hook.taken if door.encode() in body)
        return any(message["type"] == feed for message in messages)

    def mailed(door):
        return any(door in each.get_body(("plain", "html")).get_content() for each in mail.inbox)

    cases = {
        "A grant, by HTTPS": ("granted", lambda door: posted("events", door)),
        "An alarm, by HTTPS": ("alarm", lambda door: posted("alerts", door)),
        "An alarm, by SMTP": ("alarm", mailed),
    }
    for backlog in 0, 1000:
        for label, (event, arrived) in cases.items():
            times = []
            for _ in range(TRIES):
                before = (LogEntry("locked_out" if n % 2 else "denied") for n in range(backlog))
                log.extend(before)
                hook.taken.clear()
                mail.inbox.clear()
                start, door = time.perf_counter(), f"D{time.time_ns()}"
                log.append(event, door=door, reason="forced_open" if event == "alarm" else None)
                wait_until(lambda: arrived(door), every=0.005)  # noqa: B023
                times.append(1000 * (time.perf_counter() - start))
            yield label, f"{backlog:,}", f"{statistics.median(times):.0f}", f"{max(times):.0f}"


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        new_roster(Path(folder, "state")) as roster,
        receiver(own_certificate(Path(folder), ["127.0.0.1"])) as hook,
        receiver() as slow,
        mail_server() as mail,
    ):
        slow.drips = lambda body: True
        events = {"signed": True, "events": ["granted", "denied"], "actor": "bench"}
        alerts.add(roster, "Hook", hook.url, certificate=hook.pem.read_text(), **events)
        alerts.add(roster, "Slow", slow.url, **events)
        alerts.add(roster, "Mail", mail.url, actor="bench")
        command = [sys.executable, "-m", "facegate", "--state", roster.state, "alerts", "run"]
        with subprocess.Popen(command) as service:
            try:
                time.sleep(5)
                rows = list(measure(roster.vault.log, hook, mail))
            finally:
                service.kill()
    table(["Sent", "Entries just before it", "Median, ms", "Longest, ms"], rows)


if __name__ == "__main__":
    main()
