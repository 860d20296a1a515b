"""Who a name or an external ID stands for."""

import msgspec
import pytest

from facegate.records import PeopleError, Person, index_keys


def add(roster, name, external_id=None):
    return roster.add({"name": name, "external_id": external_id}, actor="test")


def test_an_external_id_finds_one_person_whatever_its_case_and_zeros(roster):
    ada, bo = add(roster, "Ada", "E17"), add(roster, "Bo", "0042")
    assert (roster.named("e17"), roster.by_external_id("42")) == (ada, bo)
    assert roster.search("E17").people == [ada]
    with pytest.raises(PeopleError, match=r"Ada \(E17\) has that external ID"):
        add(roster, "Cy", "e17")


def test_namesakes_need_an_external_id_each_and_are_never_guessed_between(roster):
    first = add(roster, "Ann Lee", "E1")
    with pytest.raises(PeopleError, match="already here"):
        add(roster, "Ann Lee")
    assert roster.check_enrolment("Ann Lee", "new", {"external_id": "E2"}) is None
    assert roster.check_enrolment("E1", "new", {}) == first
    add(roster, "Ann Lee", "E2")
    assert roster.find("Ann Lee") is None
    with pytest.raises(PeopleError, match="say which: E1 or E2"):
        roster.check_enrolment("Ann Lee", "new", {})
    with pytest.raises(PeopleError, match="already here"):
        roster.update(first.id, actor="test", external_id=None)


@pytest.mark.parametrize("stored", ["Pat O\u2019Brien\u2013Li", "Pat O'Brien-Li"])
@pytest.mark.parametrize("typed", ["pat o'brien-li", "Pat O\u2019Brien-Li"])
def test_apostrophes_and_hyphens_of_any_shape_are_one_name(roster, stored, typed):
    pat = Person("1", stored)  # Filed as 0.1.0 did.
    roster.vault.records("person").put("1", msgspec.msgpack.encode(pat), [index_keys.name(stored)])
    assert roster.named(typed) == pat
    assert roster.search(typed[4:]).people == [pat]
    with pytest.raises(PeopleError, match="already here"):
        add(roster, typed)
