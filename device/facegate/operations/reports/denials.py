"""Why a person was turned away, in plain words, and who is turned away often.

Everything is read from the log, so a hub answers for its doors. A door logs what it measured with
each denial of a face: see `daemon.recognition.decision.Decider.evidence`.
"""

from collections import Counter
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from facegate import site_time
from facegate.access.reasons import Denial, explain
from facegate.errors import FaceError, Refusal
from facegate.formats.moments import local_time
from facegate.operations.operation import operation
from facegate.operations.roles import VIEWER
from facegate.records import Person, Roster, card_reads
from facegate.records.retention import DAY
from facegate.vault import LogEntry, LogFilter
from facegate.vault.audit_log import CARD_READS

Who = Literal["them", "someone_else", "unknown"]

_WINDOW_SECONDS = 30 * DAY
_MOST_EXPLAINED = 10
_UNKNOWN_CARDS = 200  # The latest reads of anyone's, among which to look for a person's.
_LATEST, _EARLIER = 20, 60  # Attempts.
_MAX_CANDIDATES = 50
_MIN_DENIALS = 3
_MIN_RISE = 0.15

_REFUSALS = frozenset(Refusal)
# The denials that come of the face, and not of cards, PINs or hours.
_OF_THE_FACE = _REFUSALS | {Denial.NO_MATCH, Denial.OTHER_PERSON, Denial.CHALLENGE_FAILED}
_HIDES_LIKENESS = (Refusal.BLURRED, Refusal.COVERED, Refusal.EYES_HIDDEN, Refusal.TURNED)
_ASK_THEM = "Ask whether they have lent or lost their card or PIN. If so, replace it."
_ADD_PHOTOS = "If they say that it was, add photos of them as they look now."
_PICTURES: dict[str, tuple[str, str]] = {
    Refusal.TOO_DARK: ("the face was too dark", "Add light that falls on faces at this door."),
    Refusal.NOISY: ("the light was poor", "Add light that falls on faces at this door."),
    Refusal.TOO_FAR: ("the face was too far away", "Ask them to stand an arm's length away."),
    Refusal.BLURRED: (
        "the face was blurred",
        "Clean and focus the lens, or have them come closer.",
    ),
    Refusal.NO_FACE: ("no face was seen", "Check that the camera sees someone of their height."),
}
_REMEDIES = {
    reason: remedy
    for remedy, reasons in {
        "Set a new PIN, if they have none or have forgotten it.": "wrong_pin no_pin",
        "Remind them to end their PIN with #.": "pin_timeout",
        "Enrol their face.": "not_enrolled",
        "Clear their failed attempts, if those were their own.": "locked_out",
        "Lift the suspension, if they should come in.": "suspended",
        "Change their dates, if they should come in.": "expired not_yet_valid",
        "Change the times of the visit.": "visit_over visit_not_started",
        "Change their hours, if they should come in then.": "outside_schedule",
        "Change their groups, or their groups' doors and hours.": "wrong_door outside_door_hours",
        "Give them a new code.": "wrong_code invitation_expired code_used_up",
        "Check the door's health.": "camera_fault bundle_refused storage_fault panel_fault",
        "Set the door's clock.": "clock_untrusted",
    }.items()
    for reason in reasons.split()
}


class DenialExplained(Struct, frozen=True):
    """One denial: its cause and remedy in sentences, and what the door measured.

    `who` is whom the face most likely belonged to. It is a guide, and no proof. `door` is null for
    this machine's own. `brightness` is the face's, of 255, and `eye_distance` is in pixels.
    """

    time: str
    door: str | None
    reason: str
    who: Who
    cause: str
    remedy: str
    score: float | None
    threshold: float | None
    brightness: float | None
    eye_distance: float | None

    @property
    def add_photos(self) -> bool:
        return self.remedy == _ADD_PHOTOS

    @property
    def measures(self) -> str:
        """The numbers, in words."""
        words = {
            "score {:.2f}": self.score,
            "needed {:.2f}": self.threshold,
            "brightness {:.0f} of 255": self.brightness,
            "eyes {:.0f} pixels apart": self.eye_distance,
        }
        return ", ".join(text.format(value) for text, value in words.items() if value is not None)


class Trouble(NamedTuple):
    """A person with many denials among their latest `attempts`, and the commonest of those."""

    person: Person
    denials: int
    attempts: int
    typical: DenialExplained


@operation("people.denials", VIEWER, locked=False)
def recent(roster: Roster, person_id: str, *, actor: str) -> list[DenialExplained]:
    """Explain why a person was turned away: the last ten times within 30 days, newest first."""
    log, since = roster.vault.log, site_time.now() - _WINDOW_SECONDS
    entries = log.page(LogFilter(person_id, ("denied",)), limit=_MOST_EXPLAINED)
    if roster.revocations.readable(person_id).cards:  # A door logs no name with a revoked card.
        unknown_cards = log.page(replace(CARD_READS, since=since), limit=_UNKNOWN_CARDS)
        entries += card_reads.of(roster, roster.require(person_id), unknown_cards)
    entries.sort(key=lambda entry: -entry.time)
    return [_explained(e) for e in entries if e.intact and e.time >= since][:_MOST_EXPLAINED]


def in_trouble(roster: Roster, now: float) -> list[Trouble]:
    """Those whose card others keep trying, or whose face now fails more often, worst first."""
    denied = roster.vault.log.most_denied(
        _OF_THE_FACE, now - _WINDOW_SECONDS, limit=_MAX_CANDIDATES
    )
    people = filter(None, map(roster.store.readable, denied))
    found = filter(None, (_trouble(roster, person) for person in people))
    return sorted(found, key=lambda trouble: -trouble.denials / trouble.attempts)


def _trouble(roster: Roster, person: Person) -> Trouble | None:
    only = LogFilter(person.id, ("granted", "verified", "denied", "reenrolled"))
    attempts: list[LogEntry] = []
    for entry in roster.vault.log.page(only, limit=_LATEST + _EARLIER):
        if entry.event == "reenrolled":  # What came before says nothing of the new template.
            break
        if entry.event != "denied" or entry.details.get("reason") in _OF_THE_FACE:
            attempts.append(entry)
    latest, earlier = attempts[:_LATEST], attempts[_LATEST:]
    denials = [_explained(entry) for entry in latest if entry.event == "denied"]
    if len(others := [each for each in denials if each.who == "someone_else"]) >= _MIN_DENIALS:
        return Trouble(person, len(others), len(latest), others[0])
    own = [each for each in denials if each.who != "someone_else"]
    before = sum(entry.event == "denied" for entry in earlier) / max(len(earlier), _LATEST)
    if len(own) < _MIN_DENIALS or len(own) / len(latest) < before + _MIN_RISE:
        return None
    times = Counter(each.remedy for each in own)
    return Trouble(person, len(own), len(latest), max(own, key=lambda each: times[each.remedy]))


def _explained(entry: LogEntry) -> DenialExplained:
    seen, reason = entry.details, str(entry.details.get("reason"))
    measures = map(seen.get, ("score", "threshold", "brightness", "eye_distance"))
    return DenialExplained(
        local_time(entry.time),
        seen.get("door"),
        reason,
        *_diagnosis(reason, seen),
        *(each if isinstance(each, int | float) else None for each in measures),
    )


def _diagnosis(reason: str, seen: dict[str, object]) -> tuple[Who, str, str]:
    """Who it most likely was, the cause and the remedy."""
    if reason == Denial.OTHER_PERSON:
        return "someone_else", "The face was that of another enrolled person.", _ASK_THEM
    if reason == Denial.NOT_LIVE and seen.get("doubt"):
        cause = "The spoof check could not tell whether it was a live face."
        remedy = "Ask them to stand an arm's length away, in good light, so that the doorway shows."
        return "unknown", cause, remedy
    if reason == Denial.NOT_LIVE:
        remedy = "If it was them, check the light at the door. If not, replace their card or PIN."
        return "unknown", "The spoof check took the face for a photo or a screen.", remedy
    if reason == Denial.NO_MATCH and "threshold" in seen:
        return _mismatch(seen)
    if reason == Denial.CHALLENGE_FAILED:
        cause = "The spoof check asked for head turns, and the head did not turn as asked."
        return "unknown", cause, "Show them how to follow the door's prompts."
    if reason == Denial.UNKNOWN_CARD:
        cause = f"Card {seen.get('card')} had been revoked, or the door had not heard of it yet."
        return "unknown", cause, "Check which card they carry."
    if reason in _REFUSALS:
        cause, remedy = _flaw(reason)
        return "unknown", f"No face could be compared: {cause}.", remedy
    cause = explain(reason).partition(":")[0] if reason in set(Denial) else reason
    return "unknown", f"The door said: {cause}.", _REMEDIES.get(reason, "")


def _mismatch(seen: dict[str, object]) -> tuple[Who, str, str]:
    """Tell a stranger from the person on a bad day. Poor light leaves a likeness."""
    flaw = _flaw(picture) if (picture := str(seen.get("picture"))) in _REFUSALS else None
    if seen.get("outmatched"):
        cause = "The face matched theirs, but matched another enrolled person's better."
        return "unknown", cause, "Ask whether it was them. If so, add photos of them."
    if seen.get("unlike"):
        cause = "The face was no more like theirs than a stranger's is"
        if flaw and picture in _HIDES_LIKENESS:
            return "unknown", f"{cause}, but {flaw[0]}.", flaw[1]
        return "someone_else", f"{cause}, so it was probably someone else.", _ASK_THEM
    cause = "It was probably them, but not a close enough match"
    if flaw:
        return "them", f"{cause}: {flaw[0]}.", flaw[1]
    return "them", f"{cause}, though the light and the distance were fine.", _ADD_PHOTOS


def _flaw(refusal: str) -> tuple[str, str]:
    """What was wrong with a picture, and its remedy."""
    told = FaceError(Refusal(refusal))
    return _PICTURES.get(refusal) or (told.cause, told.remedy and f"{told.remedy.capitalize()}.")
