"""The roster and the log through their API, with 50,000 people and 1,000,000 events."""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

from facegate.operations.importing.people_import import import_people
from facegate.operations.log import lines
from facegate.operations.reports.denials import in_trouble
from facegate.operations.reports.exports import export_subject
from facegate.records import Roster
from facegate.vault import LogFilter
from tests.support.state import FIRST_CARD, fill_log, fill_people, name, new_roster

PEOPLE, EVENTS = 50_000, 1_000_000
TEMPLATE = bytes(4068)  # As long as one from three photos.
DAY = 86_400


def report(what, work, repeats=5):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(f"{what:<52}{median(seconds) * 1000:>10.2f} ms", flush=True)


def filled(state, people):
    roster = new_roster(state)
    return roster, fill_people(roster, people, like=TEMPLATE)


def at_the_door(roster):
    def card_to_template():
        roster.template(roster.by_card(str(FIRST_CARD + random.randrange(count))).id)

    count = len(roster)
    report(f"Card to person and template, {count:,} people", card_to_template, 2000)


def in_the_console(roster, ids):
    now, log = time.time(), roster.vault.log
    report("First search, which reads everyone", roster.search, 1)
    report("A page of people", lambda: roster.search(offset=PEOPLE // 2))
    report("Search by name", lambda: roster.search("chloe 01"))
    numbers = iter(range(PEOPLE))
    report(
        "Rename, then a page of people",
        lambda: (
            roster.update(ids[n := next(numbers)], name=f"New {n}", actor="") and roster.search()
        ),
    )
    for what, only in {
        "unfiltered": LogFilter(),
        "one person": LogFilter(ids[7]),
        "two common events": LogFilter(events=("granted", "denied")),
        "one day long ago": LogFilter(since=now - 300 * DAY, until=now - 299 * DAY),
        "denials over the whole year": LogFilter(events=("denied",), since=now - 400 * DAY),
        "a door with no entries": LogFilter(door="Nowhere"),
    }.items():
        report(f"A page of the log: {what}", lambda only=only: list(lines(roster, log.page(only))))
    report("Who is often turned away", lambda: in_trouble(roster, now))
    report("All that is held on one person", lambda: export_subject(roster, ids[7], actor=""))
    report("Log one event", lambda: log.append("granted", person=ids[7]), 50)
    report("Store an adapted template", lambda: roster.adapt(ids[7], TEMPLATE, TEMPLATE), 50)
    report("Erase one person", lambda: roster.remove(ids.pop(), actor=""))
    report("Verify the whole log", roster.vault.verify_log, 1)


def importing(state, rows):
    text = "name,card,valid_until\n" + "".join(f"{name(n)},{n},2030-01-31\n" for n in range(rows))
    with new_roster(state) as roster:
        report(f"Import {rows:,} rows", lambda: import_people(roster, text.encode(), actor=""), 1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        small, _ = filled(Path(folder, "small"), 10)
        with small:
            at_the_door(small)
        large, ids = filled(Path(folder, "large"), PEOPLE)
        with large:
            fill_log(large, EVENTS, ids)
        for path in sorted(large.vault.state.glob("*.db")):
            print(f"{'Size of ' + path.name:<52}{path.stat().st_size / 1e6:>10.0f} MB")
        with Roster.open(large.vault.state) as roster:
            at_the_door(roster)
            in_the_console(roster, ids)
        for rows in (PEOPLE // 10, PEOPLE):
            importing(Path(folder, str(rows)), rows)


if __name__ == "__main__":
    main()
