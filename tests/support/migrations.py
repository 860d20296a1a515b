"""A made-up later format, and an installer that is under way."""

from contextlib import contextmanager
from unittest import mock

from facegate.install.system import HOME, TargetSystem
from facegate.vault import folder, migrations
from facegate.vault.migrations import Migration, RecordChange

NOW = migrations.latest_format()
NEXT = NOW + 1

# A note's `title` becomes a list of `titles`, each a look-up. `then` fails if it runs twice.
LATER = Migration(
    NEXT,
    then=lambda spaces: spaces("notes")._database.run("CREATE TABLE ran (n)"),
    records={
        "notes": RecordChange(
            up=lambda note: {"titles": [note["title"]]},
            down=lambda note: {"title": note["titles"][0]},
            lookups=lambda note: note["titles"],
        )
    },
)


def later_code():
    """A context in which the code knows `LATER`."""
    return mock.patch.object(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, LATER])


@contextmanager
def upgrading(root):
    """A context in which an installer is at work on the system under `root`."""
    system = TargetSystem(root)
    with system.exclusive(), mock.patch.object(folder, "INSTALL_HOME", system.path(HOME)):
        yield
