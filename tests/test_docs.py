import ast
import re
from pathlib import Path

import pytest
from msgspec.inspect import StructType, UnionType, type_info

from facegate.access.reasons import Alarm, Denial
from facegate.daemon.config import DoorConfig
from facegate.fleet.config import FleetConfig

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    table = prose(ROOT / "README.md").partition("## Documentation")[2]
    pages = [page.relative_to(ROOT).as_posix() for page in (ROOT / "docs").rglob("*.md")]
    assert [page for page in pages if f"({page})" not in table] == []


def page_text(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def quoted(text):
    return set(re.findall(r"`([\w.]+)`", text))


def strings(node):
    """The string that an expression is, or the two that it chooses between."""
    if isinstance(node, ast.IfExp):
        return strings(node.body) | strings(node.orelse)
    return {node.value} if isinstance(node, ast.Constant) and isinstance(node.value, str) else set()


def logged_events(source):
    """Names that are passed to an audit call, or assigned to `event`."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func, args) if re.search(r"[aA]udit$|log\.append$", ast.unparse(func)):
                yield from (name for arg in args for name in strings(arg))
            case ast.Assign([ast.Name("event")], value):
                yield from strings(value)


@pytest.fixture(scope="module")
def sources():
    return [path.read_text(encoding="utf-8") for path in (ROOT / "device").rglob("*.py")]


def test_every_event_and_denial_is_listed(sources):
    events = {name for source in sources for name in logged_events(source)}
    assert {"granted", "person_removed", "relay_on"} <= events
    events.discard("release")  # The name of a command, which `command_sent` carries.
    assert (events | set(Denial)) - quoted(page_text("reference/events.md")) == set()


def test_every_listed_event_and_denial_is_in_the_code(sources):
    words = {word for source in sources for word in re.findall(r"\w+", source)}
    assert quoted(page_text("reference/events.md")) - words == set()


def test_every_alarm_is_listed():
    assert set(Alarm) - quoted(page_text("guide/door.md")) == set()


def settings(kind, table=""):
    """Each key of a settings file as (table, key, type)."""
    for each in getattr(kind, "types", [getattr(kind, "item_type", kind)]):
        if isinstance(each, UnionType):
            yield from settings(each, table)
        for field in each.fields if isinstance(each, StructType) else ():
            yield from list(settings(field.type, field.name)) or [(table, field.name, field.type)]


def test_the_shipped_door_toml_shows_every_key():
    shown, table = set(), ""
    shipped = (ROOT / "firmware_config" / "door.toml").read_text(encoding="utf-8")
    for heading, key in re.findall(r"^(?:# )?(?:\[+(\w+)\]|(\w+) = )", shipped, re.MULTILINE):
        table = heading or table
        shown |= {(table, key)} if key else set()
    keys = {(table, key) for table, key, _ in settings(type_info(DoorConfig))}
    assert keys - shown == {("relay", "active_low"), ("relay", "inverted")}  # Always refused.
    assert shown - keys == {("readers", "type")}  # The tag of a union.


def test_the_limits_of_door_toml_are_the_codes():
    kinds = {f"{table}.{key}": kind for table, key, kind in settings(type_info(DoorConfig))}
    rows = re.findall(
        r"`([\w.]+)` \| ([\d.e-]+) \| ([\d.]+) \|", page_text("reference/settings.md")
    )
    assert rows
    for key, least, most in rows:
        number = getattr(kinds[key], "types", [kinds[key]])[0]
        assert (number.ge, number.le) == (float(least), float(most)), key


def test_every_key_of_fleet_toml_is_listed():
    keys = {f"{table}.{key}" for table, key, _ in settings(type_info(FleetConfig))}
    assert keys - quoted(page_text("reference/settings.md")) == set()


@pytest.mark.parametrize("name", ["architecture.md", "develop/extending.md", "research/method.md"])
def test_every_source_file_that_a_page_names_exists(name):
    folders = "device", "trainer", "tests"
    paths = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", page_text(name))
    assert [each for each in named if not any(path.endswith(f"/{each}") for path in paths)] == []
