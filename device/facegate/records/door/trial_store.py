"""What a field trial keeps in the vault: its attempts, who has consented, and their features.

Everything is sealed, and filed under the people whom it concerns, so erasing them erases it.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

import msgspec
from msgspec.structs import replace

from facegate import site_time
from facegate.errors import FacegateError
from facegate.records.roster import Roster
from facegate.records.store import about
from facegate.records.table import Restore, Single, Table
from facegate.trial_format import Enrolment, Features, Header, TrialAttempt, feature_key

Kind: TypeAlias = Literal["genuine", "impostor", "spoof"]

ANYONE = "anyone"  # What an unrecognised face has claimed to be at a face-only door.
MAX_ATTEMPTS = 20_000
MAX_WITH_FEATURES = 2_000  # Each takes about 50 kB.


class TrialRecord(msgspec.Struct, frozen=True):
    """An attempt, without its features. Those are kept apart until `expires`, a Unix time."""

    number: int
    bundle: str
    attempt: TrialAttempt
    expires: float | None = None

    @property
    def face(self) -> str | None:
        """Whose face the camera saw, as far as anyone has said."""
        return self.attempt.actor if self.attempt.kind == "impostor" else self.attempt.claimed


ATTEMPTS = Table("trial-attempt", TrialRecord, Restore.BACKUP)
FEATURES = Table("trial-features", Features, Restore.BACKUP)
CONSENTS = Table("trial-consent", bytes, Restore.PRESENT)
HEADERS = Table("trial-header", Header, Restore.BACKUP)  # By bundle.
LATEST = Single("trial-counter", "latest", bytes, Restore.BACKUP)  # In decimal digits.


class Export(NamedTuple):
    """A trial's records for a file, and how many attempts are in it and left out."""

    header: Header
    records: Iterator[TrialAttempt | Enrolment]
    attempts: int
    with_features: int
    left_out: int


class TrialStore:
    """A field trial's records in the vault."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._vault = roster.vault
        self._attempts, self._features = ATTEMPTS(roster), FEATURES(roster)
        self._consents, self._headers = CONSENTS(roster), HEADERS(roster)

    @property
    def latest(self) -> int:
        """The number of the latest attempt. Numbers are never used twice."""
        return int(LATEST(self._vault).get() or 0)

    def attempts(self) -> Iterator[TrialRecord]:
        """Every attempt, in the order in which they were last changed."""
        return self._attempts.values()

    def get(self, number: int) -> TrialRecord | None:
        return self._attempts.get(str(number))

    def add(self, header: Header, attempt: TrialAttempt, expires: float) -> None:
        """Record an attempt, with its features only if the person whom it claims has consented."""
        with self._vault.transaction():
            if attempt.claimed != ANYONE and self._roster.get(attempt.claimed) is None:
                return  # They have just been erased.
            number = self.latest + 1
            LATEST(self._vault).put(str(number).encode())
            if self._headers.get(header.bundle) != header:
                self._headers.put(header.bundle, header)
            kept = TrialRecord(number, header.bundle, replace(attempt, features={}), expires)
            self._put(kept, attempt.features)
            if old := self.get(number - MAX_WITH_FEATURES):
                self._drop_features(old)
            self._attempts.delete(str(number - MAX_ATTEMPTS))

    def mark(self, number: int, kind: Kind, by: str | None, *, actor: str) -> TrialRecord:
        """Say what an attempt really was. `by` is who stood there: an ID, or any label."""
        with self._vault.transaction():
            if (kept := self.get(number)) is None:
                raise FacegateError(f"there is no attempt {number}", "see `facegate trial list`")
            attempt = replace(kept.attempt, kind=kind, actor=by)
            if attempt.claimed == ANYONE and kind == "genuine" and by:
                # The best score of all is not this person's score.
                attempt = replace(attempt, claimed=by, score=None)
            elif kind == "genuine" and by not in (None, attempt.claimed):
                raise FacegateError(f"attempt {number} claimed someone else", "mark it `impostor`")
            self._vault.audit("trial_marked", actor=actor, attempt=number, kind=kind)
            return self._put(replace(kept, attempt=attempt), self._read_features(kept))

    def consent(self, person: str, given: bool, *, actor: str) -> None:
        """Let this person's features be kept from now on, or delete those that have been."""
        with self._vault.transaction():
            if given:
                self._consents.put(person, b"yes", [about(person)])
            else:
                self._consents.delete(person)
                for kept in [each for each in self.attempts() if each.face == person]:
                    self._drop_features(kept)
            self._vault.audit("trial_consent", person=person, actor=actor, given=given)

    def expire(self, now: float) -> None:
        due = [kept.number for kept in self.attempts() if kept.expires and kept.expires <= now]
        if due:
            with self._vault.transaction():
                for kept in filter(None, map(self.get, due)):
                    self._drop_features(kept)

    def clear(self, *, actor: str) -> int:
        """Delete the whole trial, consents too. Returns how many attempts it had."""
        with self._vault.transaction():
            count = len(self._attempts)
            for records in self._attempts, self._features, self._consents, self._headers:
                records.clear()
            self._vault.audit("trial_cleared", actor=actor, attempts=count)
        return count

    def export(self, bundle: str | None, *, features: bool) -> Export:
        """The attempts under one bundle, by default that of the latest, since scores belong to it.

        An unrecognised face that nobody has marked may have been anyone, so it is left out.
        """
        everything = sorted(self.attempts(), key=lambda kept: kept.number)
        if not everything:
            raise FacegateError("no attempt has been recorded", "see `facegate run --trial`")
        bundle = bundle or everything[-1].bundle
        if (header := self._headers.get(bundle)) is None:
            known = ", ".join(sorted({kept.bundle for kept in everything}))
            raise FacegateError(f"no attempt used the bundle {bundle}", f"choose from {known}")
        under, now = [kept for kept in everything if kept.bundle == bundle], site_time.now()
        chosen = [
            kept if features and (kept.expires or 0) > now else replace(kept, expires=None)
            for kept in under
            if (kept.attempt.claimed, kept.attempt.kind) != (ANYONE, "genuine")
        ]
        header = replace(header, unrecognised=len(under) - len(chosen))
        with_features = sum(kept.expires is not None for kept in chosen)
        left_out = len(everything) - len(chosen)
        return Export(header, self._records(header, chosen), len(chosen), with_features, left_out)

    def _records(
        self, header: Header, chosen: list[TrialRecord]
    ) -> Iterator[TrialAttempt | Enrolment]:
        from facegate.matching.template import Template

        for kept in chosen:
            yield replace(kept.attempt, features=self._read_features(kept))
        for person in {kept.attempt.claimed for kept in chosen if kept.expires}:
            data = self._roster.template(person) if self._consents.get(person) else None
            if data and (template := Template.parse(data)).bundle == header.bundle:
                vectors = [row.astype("<f2").tobytes() for row in template.vectors]
                features = {feature_key(header.representation): vectors[: template.enrolled]}
                yield Enrolment(person=person, features=features)

    def _put(self, kept: TrialRecord, features: Features) -> TrialRecord:
        name = str(kept.number)
        lookups = [about(who) for who in (kept.attempt.claimed, kept.attempt.actor) if who]
        if features and kept.face and self._consents.get(kept.face):
            self._features.put(name, features, lookups)
        else:
            self._features.delete(name)
            kept = replace(kept, expires=None)
        self._attempts.put(name, kept, lookups)
        return kept

    def _drop_features(self, kept: TrialRecord) -> None:
        if kept.expires is not None:
            self._put(kept, {})

    def _read_features(self, kept: TrialRecord) -> Features:
        return (self._features.get(str(kept.number)) if kept.expires else None) or {}
