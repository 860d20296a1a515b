"""What the import page asks before it changes anything."""

import re

from tests.support.web import upload, words

ME = {"actor": "test"}


def send(console, text, action="import", name="people.csv", **fields):
    sheet = upload(text.encode(), name)
    return console.post("/people/import", sheet=sheet, action=action, **fields).text


def code(page):
    return re.search(r'name="expect" value="(\w+)"', page)[1]


def test_an_unclear_column_is_mapped_or_ignored_and_the_answer_can_be_forgotten(console):
    text = "name,Token,Born\nAl,8070001,1990-01-31"
    asked = words(send(console, text))
    assert asked.count("It is new") == 2
    chosen = {"heading": ["Token", "Born"], "column": ["card", "ignore"]}
    assert "It is new" in send(console, text, columns_of="other.csv", **chosen)
    assert len(console.roster) == 0
    assert "Added: 1" in words(send(console, text, columns_of="people.csv", **chosen))
    assert console.roster.by_card("8070001").valid_until is None
    assert "Unchanged: 1" in words(send(console, text, name="other.csv"))
    assert "Token \u2192 Card" in words(console.page("/people/import"))
    console.post("/people/import/answers", name="Token")
    assert words(send(console, text)).count("It is new") == 1


def test_statuses_and_rows_are_asked_about_and_the_page_shows_what_was_set_by_hand(console):
    text = "name,staff id,Status\nAl,E1,On Leave\nBo,,Active"
    assert 'name="status" value="Status: on leave"' in send(console, text)
    meant = {"columns_of": "people.csv", "status": "Status: on leave", "meaning": "suspended"}
    checked = send(console, text, "check", **meant)
    yes = re.search(r'name="confirm" value="(\w+)"', checked)[1]
    assert "Added: 2" in words(send(console, text, expect=code(checked), confirm=yes, **meant))
    al = console.roster.named("Al")
    assert al.suspended
    assert "Set by hand" not in console.page(f"/people/{al.id}")
    console.roster.update(al.id, add_cards=["77"], **ME)
    assert "Cards added: 77" in words(console.page(f"/people/{al.id}"))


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
