"""The `facegate` command, run inside the test's process."""

import contextlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from facegate.cli.main import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Facegate:
    state: Path

    def run(self, *arguments, stdin=""):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch("sys.stdin", io.StringIO(stdin)),
        ):
            status = main(["--state", str(self.state), *map(str, arguments)])
        return Result(status, out.getvalue(), err.getvalue())

    def ok(self, *arguments, stdin=""):
        result = self.run(*arguments, stdin=stdin)
        assert result.status == 0, result.err
        return result

    def refused(self, *arguments, stdin=""):
        """The message of a command that must fail."""
        result = self.run(*arguments, stdin=stdin)
        assert result.status == 2, result
        return result.err

    def people(self):
        return {person["name"]: person for person in self.ok("people", "list", "--json").json}

    def log(self, *arguments):
        return [json.loads(line) for line in self.ok("log", "--json", *arguments).out.splitlines()]
