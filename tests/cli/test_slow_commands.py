"""Commands that wait, for a PIN or for a face, while another terminal takes something away."""

import pytest

from facegate.cli import options
from tests.support.command import Facegate


@pytest.fixture
def meanwhile(facegate, monkeypatch):
    """Runs a `people` command while the next one waits for its PIN."""

    def arrange(*words):
        def prompt(*_, **__):
            Facegate(facegate.state).ok("people", *words)
            return "2468"

        monkeypatch.setattr(options, "ask_secret", prompt)

    return arrange


@pytest.fixture
def ann(facegate, people):
    facegate.ok("enrol", "Ann", *people[0][:3], "--card", "1001")
    return people[0][3]


@pytest.mark.usefixtures("ann")
def test_an_edit_does_not_bring_back_a_card_revoked_meanwhile(facegate, meanwhile):
    meanwhile("revoke-card", "Ann", "1001")
    facegate.ok("people", "edit", "Ann", "--card", "2001", "--pin")
    assert facegate.people()["Ann"]["cards"] == ["2001"]


@pytest.mark.usefixtures("ann")
@pytest.mark.parametrize(
    ("taken", "given"),
    [
        (("revoke-card", "Ann", "1001"), ("--card", "1001")),
        (("edit", "Ann", "--consent", "none"), ("--consent", "2026-01-31")),
    ],
)
def test_an_edit_gives_back_nothing_taken_while_it_waited(facegate, meanwhile, taken, given):
    meanwhile(*taken)
    assert "while this command was waiting" in facegate.refused(
        "people", "edit", "Ann", *given, "--pin"
    )
    assert not facegate.people()["Ann"]["has_pin"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("edit", "Ann", "--consent", "none"), "withdrew their consent"),
        (("remove", "Ann"), "they were erased"),
    ],
)
def test_an_enrolment_does_not_undo_what_happened_meanwhile(facegate, ann, meanwhile, words, cause):
    meanwhile(*words)
    mode = ["--replace"] * ("edit" in words)
    if not mode:  # A first enrolment, which would otherwise add her afresh.
        facegate.ok("people", "edit", "Ann", "--consent", "none")
    assert cause in facegate.refused("enrol", "Ann", ann, "--pin", *mode)
    assert not any(person["has_template"] for person in facegate.people().values())
    facegate.ok("enrol", "Ann", ann, "--consent", "today")


def test_adding_a_face_and_a_card_by_id_keeps_the_other_cards(facegate, ann):
    facegate.ok("enrol", facegate.people()["Ann"]["id"], ann, "--add", "--card", "2001")
    assert facegate.people()["Ann"]["cards"] == ["1001", "2001"]


@pytest.mark.usefixtures("ann")
def test_consent_with_no_recorded_date_can_be_withdrawn(facegate):
    said = facegate.ok("people", "edit", "Ann", "--consent", "none").out
    assert "face has been erased" in said
    assert "Nothing changed" not in said
    assert not facegate.people()["Ann"]["has_template"]
