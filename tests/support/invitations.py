"""What a door does with an invitation, without its daemon."""

import time

from facegate.access import messages as ev
from facegate.admin.enrolment_filing import file_request, result_of
from facegate.daemon.door.lookup import look_up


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
