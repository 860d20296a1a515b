"""Compares samples with the roster's templates, under one bundle."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from facegate.access.messages import Detail
from facegate.access.reasons import Denial
from facegate.access.rules import Mode
from facegate.daemon.config import DoorConfig
from facegate.errors import BundleError, Refusal
from facegate.matching.attempt import CLEAR_FRAMES
from facegate.matching.enrolment import MAX_TURN_DEGREES
from facegate.matching.match import Match
from facegate.matching.sample import Sample
from facegate.matching.spoof_check import SpoofVerdict, live_probabilities, spoof_verdict
from facegate.matching.template import Template
from facegate.matching.verifier import Verifier
from facegate.records.faces.gallery_cache import GalleryCache
from facegate.records.person import Person, fold
from facegate.records.roster import Roster
from facegate.vision.liveness import SPOOF, pooled

# A turned head scores lower. It need only show that nobody else did the turning: the frontal frames
# have met the door's own rate, and the tracker has linked every frame to the one before.
_TURNED_RATE = 0.01
# A match is clear at this share of the door's false-accept rate, and at this live probability.
# An attempt has four chances to be clear, so together they stay well within the door's rate.
_CLEAR_SHARE = 0.1
_CLEARLY_LIVE = 0.99
# A face is unlike the one claimed if no frame scores what this share of strangers do.
_STRANGER_RATE = 0.01


class Decision(NamedTuple):
    """Who it is, or else why not."""

    person: str | None
    reason: str | None
    match: Match | None = None
    template: bytes | None = None  # The stored one that matched.
    clear: bool = False  # Accepted by so wide a margin that no more frames are needed.
    # Whom the spoof check is in doubt about. With `person`, head turns must follow. With `reason`,
    # the denial proves no attack, and counts towards no lockout.
    doubted: str | None = None
    other: str | None = None  # Who matches better than the person claimed.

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
        self._config = config
        bundle = roster.bundles.current()
        settings = config.face_settings(bundle)
        self.refusal: BundleError | None = None
        try:
            settings.check(bundle)
        except BundleError as error:
            self.refusal = error.with_traceback(None)
        self.liveness = settings.liveness
        rate = config.face.rate and max(config.face.rate, bundle.calibration.best_rate)
        self.verifier = Verifier(bundle, threads=settings.threads, false_accept_rate=rate)
        self._gallery = GalleryCache(roster, self.verifier)

    def refresh(self) -> BundleError | None:
        """Take up changes to the people. Returns why faces with no claim must be turned away."""
        gallery = self._gallery.current()
        if self.refusal or self._config.rules.mode is not Mode.FACE:
            return self.refusal
        if self._config.shadow:
            least = self.verifier.bundle.calibration.best_rate * len(gallery)
            gallery.roster_rate = max(gallery.roster_rate, least)
        try:
            _ = gallery.threshold
        except BundleError as error:
            return error.with_traceback(None)
        return None

    def decide(
        self, claimed: str | None, samples: Sequence[Sample], turned: Sequence[Sample] = ()
    ) -> Decision:
        """Verify a claim, or identify with none. `turned` are the samples of a passed challenge."""
        if self.refusal:
            return Decision(None, Denial.BUNDLE_REFUSED)
        # One embedding is enough for two frames that must be clear. Both must still be live.
        spare = len(samples) == CLEAR_FRAMES and samples[0].provisional and not turned
        decision = self._compare(claimed, samples[spare:], turned)
        if not self.liveness or decision.match is None:
            return decision
        verdict = spoof_verdict(samples)
        if turned and pooled(live_probabilities(turned)) < SPOOF:
            verdict = SpoofVerdict.SPOOF
        # A picture is called one whoever it shows, so that trying one tells nothing of identity.
        if verdict.denies:
            match = replace(decision.match, accepted=False, live=False)
            doubted = (claimed or decision.person) if verdict is SpoofVerdict.DOUBLE_DOUBT else None
            return Decision(None, Denial.NOT_LIVE, match, doubted=doubted)
        if verdict is SpoofVerdict.DOUBT and not turned:
            return decision._replace(clear=False, doubted=decision.person)
        clear = all(each.live and (each.live_probability or 0) > _CLEARLY_LIVE for each in samples)
        return decision._replace(clear=decision.clear and clear)

    def evidence(self, decision: Decision, samples: Sequence[Sample]) -> Detail:
        """What to log with the denial of a claim, from which `reports.denials` explains it."""
        if (match := decision.match) is None or not samples:
            return {}
        calibration, last = self.verifier.bundle.calibration, samples[-1]
        threshold = calibration.estimate(self.verifier.false_accept_rate)
        turned = max(abs(last.yaw), abs(last.pitch)) > MAX_TURN_DEGREES
        flags: Detail = {
            "picture": Refusal.TURNED if turned else last.quality.enrolment_refusal(),
            "unlike": max(match.scores) < calibration.estimate(_STRANGER_RATE),
            "outmatched": decision.reason == Denial.NO_MATCH and match.score >= threshold,
            "doubt": decision.doubted is not None,
        }
        return {
            **{key: value for key, value in flags.items() if value},
            "threshold": round(threshold, 4),
            "brightness": round(last.quality.brightness),
            "eye_distance": round(last.quality.eye_distance),
        }

    def _compare(
        self, claimed: str | None, samples: Sequence[Sample], turned: Sequence[Sample]
    ) -> Decision:
        """The decision on identity alone."""
        person, match, rate = claimed, None, self.verifier.false_accept_rate
        if claimed is None:
            gallery = self._gallery.current()
            person, match = gallery.identify(samples, liveness=False)
            rate = gallery.rate
        if person is None:
            return Decision(None, Denial.NO_MATCH, match)
        if (data := self._roster.template(person)) is None:
            return Decision(None, Denial.REVOKED)
        template, calibration = self.verifier.template(data), self.verifier.bundle.calibration
        if match is None:
            template = self._gallery.current().for_claim(template)
            match = self.verifier.match(samples, template, liveness=False)
            if denial := self._outmatched(person, template, samples, match):
                return denial
        if not match.accepted:
            return Decision(None, Denial.NO_MATCH, match)
        if turned:
            held = self.verifier.match(turned, template, liveness=False)
            if held.score < calibration.estimate(_TURNED_RATE):
                return Decision(None, Denial.FACE_CHANGED, match)
        clear = match.score >= calibration.estimate(rate * _CLEAR_SHARE)
        return Decision(person, None, match, data, clear)

    def _outmatched(
        self, claimed: str, template: Template, samples: Sequence[Sample], match: Match
    ) -> Decision | None:
        """The denial, if someone else matches the weakest sample better than the person claimed.

        Everyone enrolled counts, for those who may not come in have most need of another's card.
        """
        gallery, record = self._gallery.current(), self._roster.store.readable
        weakest = match.scores.index(match.score)
        floor = match.score if match.accepted else max(match.score, gallery.recognised)
        better = gallery.above(samples[weakest], match.embedders[weakest], floor)
        for other, score in better.items():
            if other == claimed or not ((one := record(claimed)) and (two := record(other))):
                continue
            likely = _one_person(one, two)
            if likely is False or not gallery.same_face(other, template, likely=bool(likely)):
                denied = Decision(None, Denial.NO_MATCH, replace(match, accepted=False))
                named = denied._replace(reason=Denial.OTHER_PERSON, other=other)
                return named if score >= gallery.recognised else denied
        return None


def _one_person(one: Person, two: Person) -> bool | None:
    """Whether two records say that they are of one person, or None if they do not say.

    An application has its own IDs, and may know someone by only part of their name.
    """
    first, second = (fold(p.name.removesuffix(f" ({p.application})")).split() for p in (one, two))
    if one.application != two.application:
        return set(first) <= set(second) or set(second) <= set(first) or None
    if len({one.external_id, two.external_id} - {None}) == 2:
        return False
    return first == second or None
