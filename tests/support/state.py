"""Fill a state folder quickly, for tests and benchmarks at scale."""

import random
import sqlite3
import time
from contextlib import closing
from itertools import islice, repeat

from facegate.matching.template import Template, as_stored
from facegate.operations import bundles
from facegate.records import Person, Roster
from facegate.vault import LogEntry, Vault

FIRST_CARD = 10_000_000
_GIVEN = ["Ada", "Björn", "Chloé", "Dev", "Eun-ji", "Femi", "Gus", "Hana", "Iñaki", "Jo", "Kofi"]


def new_roster(state, bundle=None):
    """A new state folder, with a bundle installed if one is given. Use it in a `with`."""
    roster = Roster(Vault.create(state))
    if bundle:
        bundles.install(roster, bundle, actor="test")
    return roster


def name(number):
    return f"{_GIVEN[number % len(_GIVEN)]} Person{number:06}"


def fill_people(roster, count, like=None):
    """Add `name(n)` with card `FIRST_CARD + n` and group `group{n % 20}`. Returns their IDs.

    Given a real Template `like`, each gets a well-formed one of that size, which matches nobody.
    Given bytes, each gets those.
    """
    rng, start, now = random.Random(len(roster)), len(roster), time.time()
    templates = repeat(like) if like is None or isinstance(like, bytes) else _strangers(like)
    ids = [rng.randbytes(8).hex() for _ in range(count)]
    with roster.vault.transaction():
        for number, person_id in enumerate(ids, start):
            person = Person(
                person_id,
                name(number),
                cards=(str(FIRST_CARD + number),),
                groups=(f"group{number % 20}",),
                enrolled=now if like else None,
            )
            roster.store.put(person, next(templates))
        if not roster.site.is_hub:  # So that they have this door, at any time.
            groups = dict.fromkeys(f"group{number}" for number in range(20))
            roster.site.set_grants({**groups, **roster.site.grants})
    return ids


def fill_log(roster, count, ids, days=365):
    """Add entries for these people, evenly over the last `days`: a tenth are denials."""
    rng, start = random.Random(count), time.time() - days * 86_400

    def entry(number):
        when, person = start + number * days * 86_400 / count, rng.choice(ids)
        if rng.random() < 0.1:
            reason = rng.choice(("no_match", "too_dark", "outside_schedule"))
            return LogEntry("denied", person, "door", {"reason": reason}, when)
        return LogEntry("granted", person, "door", {"score": round(rng.uniform(0.6, 0.9), 3)}, when)

    entries = map(entry, range(count))
    while batch := list(islice(entries, 100_000)):
        roster.vault.log.extend(batch)


def _strangers(like):
    import numpy as np

    rng = np.random.default_rng(0)
    while True:
        # The last value stays in place: in the default rule it is a bias, and not a direction.
        model = np.append(rng.permutation(like.model[:-1]), like.model[-1])
        vectors = rng.permuted(like.vectors, axis=1)
        parts = as_stored(vectors), as_stored(model)
        yield Template(like.bundle, like.embedder, like.enrolled, *parts).to_bytes()


def sql(path, statement, *parameters):
    """Reach into a database file behind the vault's back."""
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def on_disk(state):
    """Every byte of every file in the folder."""
    return b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())
