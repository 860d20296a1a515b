"""What a door's own look-up and policy make of a stored person."""

from datetime import datetime

from facegate.access.decision import Situation, barrier
from facegate.access.messages import LookUp
from facegate.access.rules import Mode
from facegate.daemon.door.lookup import look_up


def denial(roster, person_id, when):
    """`when` is a Unix time, a local time as text, or None for an untrusted clock."""
    if isinstance(when, str):
        when = datetime.fromisoformat(when).timestamp()
    local = when and datetime.fromtimestamp(when).astimezone()
    cardholder = look_up(roster, LookUp(1, person_id)).cardholder
    situation = Situation(mode=Mode.CARD_FACE, local_time=local, courier_codes=True)
    return barrier(cardholder, situation) if cardholder else "unknown"
