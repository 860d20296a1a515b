import inspect
import re
from datetime import date
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest

from facegate import operations
from facegate.errors import FacegateError, Remedy
from facegate.operations import log, people, schedules, settings
from facegate.operations.auth import kiosk
from facegate.operations.operation import OPERATIONS, operation
from facegate.records.versions import StaleError, version
from facegate.web.wording import sentence

SOURCE = Path(operations.__file__).parents[1]
ME = {"actor": "test"}


def uses(pattern, *packages):
    return [
        f"{path.relative_to(SOURCE)}: {line.strip()}"
        for package in packages
        for path in (SOURCE / package).rglob("*.py")
        for line in path.read_text().splitlines()
        if re.search(pattern, line)
    ]


def test_only_the_operations_and_the_stores_reach_into_the_vault():
    pattern = r"(?<!facegate)\.vault\b(?! import)|\bVault\b|roster\.store\.(put|remove)"
    assert uses(pattern, "operations")
    assert uses(pattern, "cli", "web", "install", "daemon") == []


def test_commands_and_pages_change_the_roster_only_through_operations():
    changes = "add|update|remove|set|set_template|delete_template|configure|set_grants"
    pattern = rf"roster(\.site|\.schedules)?\.({changes})\("
    assert uses(pattern, "operations")
    assert uses(pattern, "cli", "web") == []


def test_every_operation_has_a_dotted_name_and_takes_its_actor_by_keyword():
    for module in walk_packages(operations.__path__, "facegate.operations."):
        import_module(module.name)
    assert {"people.remove", "door.unlock", "fleet.pair"} <= set(OPERATIONS)
    for name, function in OPERATIONS.items():
        parameters = inspect.signature(function).parameters
        assert re.fullmatch(r"[a-z]+\.[a-z_]+", name)
        assert {"roster", "state"} & set(parameters)
        assert parameters["actor"].kind is inspect.Parameter.KEYWORD_ONLY
    with pytest.raises(TypeError, match="a name of its own"):
        operation("people.remove")(people.remove)


def test_an_operation_that_fails_leaves_no_change_and_no_entry(roster):
    def full_disk(path):
        raise OSError

    token = kiosk.screen_link(roster, None, **ME).partition("=")[2]
    with pytest.raises(OSError):  # noqa: PT011
        kiosk.screen_link(roster, None, deliver=full_disk, **ME)
    assert kiosk.screen(roster, token)
    assert len(log.page(roster, log.select(events=["screen_link_issued"]), 10)) == 1


def test_a_change_applies_to_the_record_as_it_then_stands(roster):
    ann = people.add(roster, {"name": "Ann", "cards": ["1001"]}, **ME)
    assert people.revoke_card(roster, ann.id, "0x3E9", **ME) == ["1001"]
    change = people.update(roster, ann.id, {"add_cards": ["2001"]}, **ME)
    assert (change.before.cards, change.after.cards) == ((), ("2001",))

    settings.change(roster, {"log_days": 30}, **ME)
    assert settings.change(roster, {"template_days": 5}, **ME).log_days == 30

    holiday = date(2030, 12, 25)
    schedules.save(roster, "Office", "daily 8:00-9:00", [holiday], **ME)
    assert schedules.save(roster, "office", "daily 8:00-10:00", **ME).holidays == (holiday,)


def test_a_stale_version_is_refused(roster):
    ann = people.add(roster, {"name": "Ann"}, **ME)
    seen = version(people.editable(ann))
    people.update(roster, ann.id, {"groups": ["lab"]}, seen=seen, **ME)
    with pytest.raises(StaleError, match="meanwhile"):
        people.update(roster, ann.id, {"groups": []}, seen=seen, **ME)


@pytest.mark.parametrize("remedy", Remedy, ids=lambda remedy: remedy.name)
def test_the_console_has_its_own_words_for_each_option(remedy):
    error = FacegateError("that failed", remedy)
    assert "--" in str(error)
    assert sentence(error).startswith("That failed: ")
    assert "--" not in sentence(error)


def test_sentences_and_pages_name_only_what_exists():
    for module in walk_packages(operations.__path__, "facegate.operations."):
        import_module(module.name)
    for name, run in OPERATIONS.items():
        known = {"result", *inspect.signature(run).parameters}
        known |= {"person"} if "person_id" in known else set()
        assert set(re.findall(r"{(\w+)", run.says)) <= known, name
    pages = " ".join(path.read_text() for path in SOURCE.rglob("*.html"))
    assert {"people.add"} <= set(re.findall(r'\bmay\("(.*?)"', pages)) <= set(OPERATIONS)
