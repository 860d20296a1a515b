"""Keep facegate in step with a membership list: a CSV file with id, name, card and paid_until.

    facegate groups set members --schedule none
    export FACEGATE_TOKEN=$(facegate token add membership --role manager)
    python examples/sync_members.py members.csv

Add --confirm to say yes to the questions that an earlier run printed.

It is safe to run again, at any time. docs/reference/rest-api.md explains the calls.
"""

import csv
import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

API = os.environ.get("FACEGATE_API", "http://127.0.0.1:8470/api/v1")
HEADERS = {"Authorization": f"Bearer {os.environ['FACEGATE_TOKEN']}"}
GROUP = "members"  # The list speaks only for this group, so staff are left alone.


def call(method, path, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(API + path, data, HEADERS, method=method), timeout=60) as response:
        return json.load(response)


def exists(path):
    """Only newcomers are put in the group. After that, their groups are a manager's to change."""
    try:
        return bool(call("GET", path))
    except HTTPError as error:
        if error.code != 404:
            raise
        return False


def members_here():
    cursor = ""
    while cursor is not None:
        page = call("GET", f"/people?group={GROUP}&limit=100{cursor and f'&cursor={cursor}'}")
        yield from page["people"]
        cursor = page["cursor"]


def path_of(external_id):
    return f"/people/by-external-id/{quote(external_id, safe='')}"


def sync(rows, confirm):
    here, listed, refused = {person["id"]: person for person in members_here()}, set(), 0
    for row in rows:
        path = path_of(row["id"])
        fields = {"name": row["name"], "valid_until": row["paid_until"] or None}
        # This lifts the list's own suspension. One that a manager made stays, and is reported.
        fields |= {"suspended": False, "confirm": confirm}
        if row["card"]:
            fields["cards"] = [row["card"]]
        try:
            result = call("PUT", path, fields if exists(path) else fields | {"groups": [GROUP]})
        except HTTPError as error:
            print(f"{row['name']}: {json.load(error)['error']}")
            refused += 1
            continue
        notes = [result["outcome"]] * (result["outcome"] != "unchanged") + result["held_back"]
        if notes:
            print(f"{row['name']}: {'; '.join(notes)}")
        if result["person"]:
            listed.add(result["person"]["id"])

    leavers = [p for key, p in here.items() if key not in listed and not p["suspended"]]
    if refused or len(leavers) > max(len(here) // 10, 5) or not listed:
        sys.exit("Nobody is suspended, since rows were refused or too many are missing.")
    for person in leavers:
        if person["external_id"]:
            call("PUT", path_of(person["external_id"]), {"suspended": True})
        else:
            call("PUT", f"/people/{person['id']}/suspension")
        print(f"{person['name']}: suspended")


if __name__ == "__main__":
    with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
        sync(list(csv.DictReader(file)), "--confirm" in sys.argv[2:])
