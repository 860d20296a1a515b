"""Compares faces with the roster, under whichever bundle is installed at the moment."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from facegate.access.reasons import Denial
from facegate.access.rules import Mode
from facegate.daemon.config import DoorConfig
from facegate.errors import BundleError
from facegate.matching.match import Match
from facegate.matching.sample import Sample
from facegate.matching.verifier import Verifier
from facegate.people.gallery_cache import GalleryCache
from facegate.people.roster import Roster

# A turned head scores lower. It need only show that nobody else did the turning: the frontal frames
# have met the door's own rate, and the tracker has linked every frame to the one before.
_TURNED_RATE = 0.01


class Decision(NamedTuple):
    """Who it is, or else why not. `template` is the stored one that a claim was compared with."""

    person: str | None
    reason: str | None
    match: Match | None = None
    template: bytes | None = None

    @property
    def score(self) -> float | None:
        """None if there was nobody to compare with."""
        if self.match is None or not math.isfinite(self.match.score):
            return None
        return round(self.match.score, 4)


class Decider:
    """Holds the installed bundle. One too weak for the door can enrol, but admits nobody."""

    def __init__(self, roster: Roster, config: DoorConfig) -> None:
        self._roster = roster
        self.refusal: str | None = None
        bundle = roster.bundles.current()
        try:
            config.check(bundle)
        except BundleError as error:
            self.refusal = str(error)
        self._liveness = config.face.liveness and (bundle.liveness or not config.shadow)
        self._shadow = config.shadow
        rate = max(config.face.false_accept_rate, bundle.calibration.best_rate)
        self.verifier = Verifier(bundle, threads=config.face.threads, false_accept_rate=rate)
        self._everyone = GalleryCache(roster, self.verifier)
        self._face_alone = config.rules.mode is Mode.FACE

    @property
    def problem(self) -> str | None:
        """Why faces are being turned away, all of them or those that come without a card."""
        return self.refusal or self._crowding()

    def judge(
        self, claimed: str | None, samples: Sequence[Sample], turned: Sequence[Sample]
    ) -> Decision:
        """One decision. The frames of a head-turn challenge must show the same live person."""
        if self.refusal:
            return Decision(None, Denial.BUNDLE_REFUSED)
        person, match = claimed, None
        if claimed is None:
            person, match = self._everyone.current().identify(samples, self._liveness)
        if person is None:
            return _denied(match)
        if (data := self._roster.template(person)) is None:
            return Decision(None, Denial.REVOKED)
        template = self.verifier.template(data)
        if match is None:
            match = self.verifier.match(samples, template, self._liveness)
        if not match.accepted:
            return _denied(match)
        if turned:
            held = self.verifier.match(turned, template, self._liveness)
            if held.live is False:
                return _denied(held)
            if held.score < self.verifier.bundle.calibration.estimate(_TURNED_RATE):
                return Decision(None, Denial.FACE_CHANGED, match)
        return Decision(person, None, match, data)

    def _crowding(self) -> str | None:
        gallery = self._everyone.current() if self._face_alone else None
        try:
            _ = gallery and gallery.threshold
        except BundleError as error:
            if not (self._shadow and gallery):
                return str(error)
            # Nothing opens in shadow, so carry on at the bundle's strictest threshold.
            bundle = self.verifier.bundle
            if (rate := bundle.calibration.best_rate * len(gallery)) >= 1:
                return str(error)
            self._everyone = GalleryCache(self._roster, Verifier(bundle, false_accept_rate=rate))
        return None


def _denied(match: Match | None) -> Decision:
    """A picture is called one whoever it shows, so that trying one tells nothing of identity."""
    spoof = match is not None and match.live is False
    return Decision(None, Denial.NOT_LIVE if spoof else Denial.NO_MATCH, match)
