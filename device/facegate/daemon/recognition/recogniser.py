"""The camera's side of the door: frames and orders go in, and reports come out."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from facegate.access import messages as ev
from facegate.access.prompts import LOOK
from facegate.access.reasons import Alarm, Denial
from facegate.access.rules import Mode
from facegate.arrays import Image
from facegate.daemon.config import DoorConfig
from facegate.daemon.ipc.vision_messages import Order, Report
from facegate.daemon.recognition.capture import CaptureAttempt, DoubtHistory
from facegate.daemon.recognition.decision import Decider, Decision
from facegate.daemon.recognition.presence import Presence
from facegate.daemon.recognition.trial_recorder import TrialRecorder
from facegate.errors import BundleError, FaceError, FacegateError, Refusal
from facegate.hardware.exposure import FaceExposure
from facegate.matching.attempt import MAX_FRAMES
from facegate.matching.enrolment import Gathering
from facegate.matching.sample import Sample
from facegate.matching.tracker import Observation, Sighting, Tracker
from facegate.matching.verifier import Verifier
from facegate.records.roster import Roster
from facegate.vision.doorway import DoorwayMemory
from facegate.vision.face import Face

_FIRST_RETRY, _MAX_RETRY = 1.0, 60.0  # Seconds between attempts to load a bundle.

_STEADY_FRAMES = 3  # So that one bad frame does not make the light flicker.


class InvitedGathering:
    """Gathers samples for an enrolment at the door, from `GatherFace` to its one answer.

    `add` the frames captured after the order, and report what each returns.
    """

    def __init__(
        self, order: ev.GatherFace, verifier: Verifier, liveness: bool, now: float
    ) -> None:
        self.order = order
        self._bundle = verifier.bundle.id
        self._gathering = Gathering(verifier, liveness)
        self._deadline = now + order.seconds
        self._prompt = LOOK
        self._unusable = 0  # Frames in a row.

    def add(self, seen: Sample | FaceError, now: float) -> ev.Guidance | ev.GatheredFace | None:
        gathering, number = self._gathering, self.order.attempt
        gathering.add(seen)
        if gathering.complete or now >= self._deadline:
            try:
                samples = tuple(sample.to_bytes() for sample in gathering.samples())
            except FaceError as error:
                return ev.GatheredFace(number, reason=error.reason)
            return ev.GatheredFace(number, samples, self._bundle)
        self._unusable = self._unusable + 1 if isinstance(gathering.prompt, Refusal) else 0
        prompt = LOOK if gathering.prompt is Refusal.NO_FACE else gathering.prompt
        if prompt == self._prompt or 0 < self._unusable < _STEADY_FRAMES:
            return None
        self._prompt = prompt
        return ev.Guidance(number, prompt)


class Recogniser:
    """Processes each frame for the attempt or enrolment under way.

    `adapt` takes the arguments of `Roster.adapt`. Without it, templates stay as they are.
    """

    def __init__(
        self,
        roster: Roster,
        config: DoorConfig,
        report: Callable[[Report], None],
        adapt: Callable[[str, bytes, bytes], object] | None = None,
        recorder: TrialRecorder | None = None,
        doorway: DoorwayMemory | None = None,
    ) -> None:
        self._roster = roster
        self._config = config
        self._report = report
        # A trial stages impostors, whom no template should learn.
        self._store_adapted = adapt if config.face.learn and not config.trial.mode else None
        self._recorder = recorder
        self._face_alone = config.rules.mode is Mode.FACE
        self.doorway = doorway or DoorwayMemory()
        self._exposure = FaceExposure(lambda _: False)
        self._history = DoubtHistory(config.rules.lockout_after)
        self._decider: Decider | None = None
        self._tracker: Tracker | None = None
        self._revision: int | None = None
        self._identifies = False
        self._retry_at, self._retry_after = math.inf, _FIRST_RETRY
        self._earlier: deque[Observation] = deque(maxlen=MAX_FRAMES)
        self._attempt: CaptureAttempt | None = None
        self._gathering: InvitedGathering | None = None
        self._accepted: tuple[int, Decision, list[Sample]] | None = None
        self._presence = Presence()

    def process_frame(
        self, frame: Image | None, now: float, *, captured_at: float, enrolling: bool = False
    ) -> Observation:
        """Take one frame, or None for the empty doorway after a recording's end."""
        attempt = self._attempt
        if attempt and captured_at < attempt.order.since:
            attempt = None  # The frame may show someone who had left before the claim.
        gathering = self._gathering
        if gathering and captured_at < gathering.order.since:
            gathering = None
        mesh = bool(enrolling or gathering or self._face_alone or (attempt and attempt.needs_mesh))
        seen = self._observe(frame, sample=bool(enrolling or attempt or gathering), mesh=mesh)
        self._earlier.append(seen)
        in_view = self._tracker.in_view if self._tracker else None
        if frame is not None and self._tracker:
            self._exposure.update(frame, self._tracker.box, now)
            if self._exposure.neutral:
                self._tracker.learn_doorway(frame, now)
        if attempt and not isinstance(seen, Sighting):
            if self._recorder and frame is not None:
                self._recorder.add_frame(frame, seen, self.face)
            prompt = attempt.prompt
            if self._refuses(attempt.order):
                self._conclude(Decision(None, Denial.BUNDLE_REFUSED))
            elif decision := attempt.add(seen, now, in_view=in_view is not None):
                self._conclude(decision)
            elif attempt.prompt != prompt:
                self._report(ev.Guidance(attempt.order.attempt, attempt.prompt))
        if gathering and not isinstance(seen, Sighting) and (news := gathering.add(seen, now)):
            self._gathering = None if isinstance(news, ev.GatheredFace) else gathering
            self._report(news)
        tracker = self._tracker if self._face_alone else None
        if tracker and (face := self._presence.update(tracker, frame, seen, now)):
            self._report(face)
        return seen

    def control_exposure(self, compensate: Callable[[float], bool]) -> None:
        """Expose for the face from now on, through a camera's method of that name."""
        self._exposure = FaceExposure(compensate)

    def handle(self, order: Order, now: float) -> None:
        if isinstance(order, ev.AdaptTemplate):
            self._adapt(order.attempt)
        elif isinstance(order, ev.StopCapture):
            self._attempt = self._gathering = None
        elif isinstance(order, ev.GatherFace):
            self._begin_gathering(order, now)
        elif self._attempt and self._attempt.order.attempt == order.attempt:
            self._attempt.extend(now)
        else:
            decide = partial(self._decide, order.person)
            self._attempt = CaptureAttempt(
                order, self._config.rules, decide, self._history, self._earlier, now
            )

    @property
    def verifier(self) -> Verifier | None:
        """None while no bundle loads."""
        return self._decider.verifier if self._decider else None

    @property
    def face(self) -> Face | None:
        """Where the face in view was last found. None after an unusable frame."""
        return self._tracker.face if self._tracker else None

    @property
    def busy(self) -> bool:
        """Whether more frames, even empty ones, could lead to a report."""
        return bool(self._attempt or self._gathering) or self._presence.since is not None

    @property
    def stale(self) -> bool:
        """Whether the vault has changed, or a load is to be tried again: work for `refresh`."""
        return self._roster.revision != self._revision or time.monotonic() >= self._retry_at

    def refresh(self) -> None:
        """Take up a new bundle, and changes to the people."""
        self._revision = self._roster.revision
        try:
            loaded = self._decider.verifier.bundle.id if self._decider else None
            if self._decider is None or loaded != self._roster.bundles.current_id:
                self._conclude(Decision(None, Denial.INTERRUPTED))
                if gathering := self._gathering:
                    self._gathering, number = None, gathering.order.attempt
                    self._report(ev.GatheredFace(number, reason=Denial.INTERRUPTED))
                self._decider = self._tracker = self._accepted = None  # Two would not fit a Pi.
                self._decider = Decider(self._roster, self._config)
                self.reset_tracking()
            fault = ev.Fault.of(Alarm.BUNDLE, self._decider.refresh())
            self._retry_at, self._retry_after = math.inf, _FIRST_RETRY
        except (FacegateError, OSError) as error:
            self._decider, self._tracker, fault = None, None, ev.Fault.of(Alarm.BUNDLE, error)
            self._retry_at = time.monotonic() + self._retry_after
            self._retry_after = min(2 * self._retry_after, _MAX_RETRY)
        self._identifies = fault.problem is None
        self._report(fault)

    def reset_tracking(self) -> None:
        """Call when the next frame does not follow on from the last."""
        decider = self._decider
        self._tracker = (
            decider.verifier.tracker(decider.liveness, self.doorway) if decider else None
        )

    def _begin_gathering(self, order: ev.GatherFace, now: float) -> None:
        decider = self._decider
        if decider is None or decider.refusal is not None:
            self._report(ev.GatheredFace(order.attempt, reason=Denial.BUNDLE_REFUSED))
        else:
            self._gathering = InvitedGathering(order, decider.verifier, decider.liveness, now)

    def _observe(self, frame: Image | None, *, sample: bool, mesh: bool) -> Observation:
        if self._tracker is None:
            return FaceError(Refusal.NO_FACE)
        if self._recorder:
            resting = not (sample or self._tracker.in_view)
            self._recorder.meter("attempt" if self._attempt else "rest" if resting else "")
        if frame is None:
            return self._tracker.miss(Refusal.NO_FACE)
        if sample:
            return self._tracker.observe(frame, mesh=mesh)
        closely = self._presence.arriving
        return self._tracker.follow(frame, notice_change=self._face_alone, closely=closely)

    def _refuses(self, order: ev.StartCapture) -> bool:
        """Whether the bundle may not decide this attempt."""
        if order.person is None:
            return not self._identifies
        return self._decider is None or self._decider.refusal is not None

    def _decide(
        self, claimed: str | None, samples: Sequence[Sample], turned: Sequence[Sample]
    ) -> Decision:
        if self._decider is None:
            return Decision(None, Denial.BUNDLE_REFUSED)
        try:
            return self._decider.decide(claimed, samples, turned)
        except BundleError:  # The bundle or the roster has changed since the last `refresh`.
            return Decision(None, Denial.INTERRUPTED)
        except FacegateError:
            return Decision(None, Denial.STORAGE_FAULT)

    def _conclude(self, decision: Decision) -> None:
        if (attempt := self._attempt) is None:
            return
        self._attempt, number = None, attempt.order.attempt
        self._accepted = (number, decision, attempt.samples) if decision.person else None
        if decision.person:
            self._history.clear(decision.person)
            self._presence.recognised |= attempt.order.person is not None
        doubt = decision.doubted is not None
        outcome = decision.person, decision.reason, decision.score
        decider = self._decider if attempt.order.person and not decision.person else None
        evidence = decider.evidence(decision, attempt.samples) if decider else {}
        self._report(ev.FaceResult(number, *outcome, doubt, decision.other, evidence))
        if self._recorder and self.verifier:
            self._recorder.record(self.verifier, attempt.order, attempt.samples, decision)

    def _adapt(self, attempt: int) -> None:
        """Let a template learn from the samples on which that attempt was accepted."""
        verifier, accepted = self.verifier, self._accepted
        if not (self._store_adapted and verifier and accepted and accepted[0] == attempt):
            return
        (_, decision, samples), self._accepted = accepted, None
        if not (decision.person and decision.template and decision.match):
            return
        # With no claim, a template only gains networks: a wrong name would teach it too easily.
        teach = verifier.adapt if decision.match.embedders else verifier.gain
        if adapted := teach(verifier.template(decision.template), samples):
            self._store_adapted(decision.person, decision.template, adapted.to_bytes())
