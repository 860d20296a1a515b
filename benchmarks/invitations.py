"""Inviting every member at once, through the command, the console and the REST API."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests

from benchmarks.commands import build
from benchmarks.report import table
from facegate.matching.bundle import Bundle
from facegate.operations.auth import administrators, tokens
from facegate.operations.roles import Role
from tests.support.state import new_roster
from tests.support.web import PASSWORD, console_process

SIZES = 500, 5000


def seconds(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def measure(state, bundle, people):
    with new_roster(state, bundle) as roster:
        with roster.vault.transaction():
            for number in range(people):
                roster.add({"name": f"Member {number}"}, actor="bench")
        administrators.set_password(roster, "admin", PASSWORD, actor="bench")
        token = tokens.add(roster, "bench", Role.MANAGER, actor="bench")
    command = [sys.executable, "-m", "facegate", "--state", state, "invitation", "add-many"]
    yield "`invitation add-many`", seconds(subprocess.run, command, capture_output=True, check=True)
    with console_process(state) as (_, url), requests.Session() as web:
        web.hooks["response"].append(lambda response, **_: response.raise_for_status())
        page = web.post(f"{url}/sign-in", {"user": "admin", "password": PASSWORD}).text
        form = {"csrf": re.search(r'name="csrf" value="(.*?)"', page)[1], "renew": ""}
        yield "Console: make the codes", seconds(web.post, f"{url}/invitations", form)
        yield "Console: list them", seconds(web.get, f"{url}/invitations")
        web.headers["Authorization"] = f"Bearer {token}"
        path = f"{url}/api/v1/invitations"
        yield "REST: make the codes", seconds(web.post, path, json={"renew": True})
        yield "REST: list them", seconds(web.get, path)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Bundle.read(build(Path(scratch))[0])
        columns = [dict(measure(Path(scratch, str(size)), bundle, size)) for size in SIZES]
    rows = ([label, *(f"{column[label]:.2f}" for column in columns)] for label in columns[0])
    table(["Seconds, at people", *SIZES], rows)


if __name__ == "__main__":
    main()
