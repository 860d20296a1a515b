from datetime import date

from facegate.records import Roster
from facegate.vault import LogFilter, Vault


def last_entry(roster, person):
    return list(roster.vault.log.entries(LogFilter(person.id)))[-1]


def test_what_is_taken_is_recorded_until_an_administrator_gives_it_back(roster):
    ann = roster.add({"name": "Ann", "cards": ["1001"]}, actor="test")
    roster.update(ann.id, actor="test", cards=["2001"], consent=None)
    taken = roster.revocations.of(ann.id)
    assert (taken.cards, taken.consent_withdrawn) == ({roster.revocations.card_mark("01001")}, True)
    roster.update(ann.id, actor="test", add_cards=["1001"], consent=date(2027, 1, 1))
    taken = roster.revocations.of(ann.id)
    assert (taken.cards, taken.consent_withdrawn) == (set(), False)
    assert last_entry(roster, ann).details["reinstated"] == "card consent"


def test_withdrawing_consent_that_had_no_date_erases_the_face(roster):
    ann = roster.add({"name": "Ann"}, actor="test")
    roster.set_template(ann.id, b"face", bundle_id=roster.bundles.current_id, actor="test")
    assert not roster.update(ann.id, actor="test", consent=None).has_template
    assert roster.store.template(ann.id) is None
    assert roster.revocations.of(ann.id).consent_withdrawn


def test_the_erased_leave_only_hashes_which_outlast_a_new_key(tmp_path):
    with Roster.open(tmp_path / "state", create=True) as roster:
        details = {"name": "Ann Lee", "external_id": "EMP-17", "cards": ["8071534"]}
        roster.remove(roster.add(details, actor="test").id, actor="test")
        held = repr(list(roster.vault.records("revocation").read())).lower()
        assert not [text for text in ("ann lee", "emp-17", "8071534") if text in held]
    with Vault.open(tmp_path / "state", alone=True) as vault:
        vault.rotate_key(actor="test")
    with Roster.open(tmp_path / "state") as roster:
        assert roster.revocations.erased_as("ANN LEE", None)
        assert not roster.revocations.erased_as("Ann Lee", "EMP-18")
        again = roster.add({"name": "Ann Li", "external_id": "emp-17"}, actor="test")
        assert last_entry(roster, again).details["reinstated"] == "person"
