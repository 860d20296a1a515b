"""What the import page asks before it changes anything."""

import re

from tests.support.web import upload, words

ME = {"actor": "test"}


def send(console, text, action="import", name="people.csv", **fields):
    sheet = upload(text.encode(), name)
    return console.post("/people/import", sheet=sheet, action=action, **fields).text


def code(page):
    return re.search(r'name="expect" value="(\w+)"', page)[1]


def test_an_unclear_column_is_mapped_or_ignored_for_that_file_alone(console):
    text = "name,Token,Born\nAl,8070001,1990-01-31"
    asked = words(send(console, text))
    assert "It holds numbers like those of cards" in asked
    assert "It holds dates" in asked
    chosen = {"heading": ["Token", "Born"], "column": ["card", "ignore"]}
    assert "It holds dates" in send(console, text, columns_of="other.csv", **chosen)
    assert len(console.roster) == 0
    assert "Added: 1" in words(send(console, text, columns_of="people.csv", **chosen))
    assert console.roster.by_card("8070001").valid_until is None


def test_an_import_after_a_stale_check_shows_the_changes_again(console):
    al, text = console.add("Al", groups=["lab"]), "name,groups\nAl,shop"
    checked = send(console, text, "check")
    console.roster.update(al.id, groups=["yard"], **ME)
    refused = send(console, text, expect=code(checked))
    assert "has changed since the check" in words(refused)
    assert "yard \u2192 shop" in words(refused)
    assert console.roster.get(al.id).groups == ("yard",)
    assert "Changed: 1" in words(send(console, text, expect=code(refused)))


def test_a_sync_suspends_many_only_when_those_listed_are_agreed_to(console):
    for name in "Al", "Bo", "Cy", "Di":
        console.add(name)
    asked = send(console, "name\nAl", sync="on", many_leavers="on")
    assert "Yes, suspend 3 people" in words(asked)
    assert "--" not in words(asked)
    send(console, "name\nAl", sync="on", expect=code(asked))
    send(console, "name\nBo", sync="on", many_leavers="on", expect=code(asked))
    assert not any(person.suspended for person in console.roster.all())
    send(console, "name\nAl", sync="on", many_leavers="on", expect=code(asked))
    assert [person.suspended for person in console.roster.all()] == [False, True, True, True]
