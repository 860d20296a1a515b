"""What a door does with an invitation."""

import time

from facegate.access import messages as ev
from facegate.daemon.door.enrolment_keeper import result_of
from facegate.daemon.door.lookup import look_up
from facegate.records.faces.enrolment_requests import file_request
from tests.support.waiting import wait_until


def samples_of(verifier, photos):
    return tuple(verifier.sample_photo(photo, "photo").to_bytes() for photo in photos)


def invited(roster, card):
    """What the policy would be told of this card's invitation."""
    cardholder = look_up(roster, ev.LookUp(1, card=card)).cardholder
    return cardholder and cardholder.invited


def submit(roster, issued, samples, *, when=None, bundle=None):
    """File a face for an `EnrolmentCode`. Returns a function that gives the member's outcome."""
    face = ev.GatheredFace(1, samples, bundle or roster.bundles.current_id)
    person = issued.person
    order = ev.SubmitEnrolment(
        person.id, person.invitation.id, issued.code, when or time.time(), face
    )
    filed = file_request(roster, order)
    return lambda: result_of(roster, 1, filed).outcome.name.lower() if filed else "refused"


def said(door):
    """The phrases that a `DoorProcess` on simulated parts has spoken."""
    return ["", *(phrase for _, phrase in door.parts.speaker.history if phrase)]


def enter_code(door, card, code):
    """Present the card, type the code and agree, each when the door asks."""
    reader, before = door.parts.readers[0], len(said(door))
    reader.present(card)
    for prompt, keys in ("enter_code", code), ("agree", "1"):
        wait_until(lambda prompt=prompt: prompt in said(door)[before:], 30)
        reader.press(f"{keys}#")
