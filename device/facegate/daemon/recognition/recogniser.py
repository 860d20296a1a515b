"""The camera's side of the door: frames and orders go in, and reports come out."""

from collections import deque
from collections.abc import Callable

from facegate.access import messages as ev
from facegate.access.reasons import Alarm, Denial
from facegate.access.rules import Mode
from facegate.arrays import Image
from facegate.daemon.config import DoorConfig
from facegate.daemon.ipc.vision_messages import Order, Report
from facegate.daemon.recognition.capture import GONE_AFTER, CaptureAttempt
from facegate.daemon.recognition.decision import Decider, Decision
from facegate.daemon.recognition.trial_recorder import TrialRecorder
from facegate.errors import BundleError, FaceError, FacegateError, Refusal
from facegate.matching.attempt import MOST_EARLIER
from facegate.matching.sample import Sample
from facegate.matching.tracker import Tracker
from facegate.people.roster import Roster

_EARLIER_SECONDS = 1.0  # How long before a claim a frame may have been taken, and still count.


class Recogniser:
    """`learn` takes the arguments of `Roster.adapt`. Without it, templates stay as they are."""

    def __init__(
        self,
        roster: Roster,
        config: DoorConfig,
        report: Callable[[Report], None],
        learn: Callable[[str, bytes, bytes], object] | None = None,
        witness: TrialRecorder | None = None,
    ) -> None:
        self._roster = roster
        self._config = config
        self._report = report
        # A trial stages impostors, whom no template should follow.
        self._learn = learn if config.face.learn and not config.trial.mode else None
        self._witness = witness
        self.judge: Decider | None = None
        self._tracker: Tracker | None = None
        self._problem: str | None = None
        self._revision: int | None = None
        self._recent: deque[tuple[float, Sample]] = deque(maxlen=MOST_EARLIER)
        self._watching: tuple[ev.StartCapture, CaptureAttempt] | None = None
        self._accepted: tuple[int, Decision, list[Sample]] | None = None
        self._in_view: int | None = None
        self._misses = 0

    @property
    def busy(self) -> bool:
        """Whether more frames, even empty ones, could lead to a report."""
        return self._watching is not None or self._in_view is not None

    @property
    def stale(self) -> bool:
        """Whether the vault has changed, so that `refresh` has work to do."""
        return self._roster.revision != self._revision

    def refresh(self) -> None:
        """Take up a new bundle, and changes to the people."""
        self._revision = self._roster.revision
        try:
            if not self.judge or self.judge.verifier.bundle.id != self._roster.bundles.current_id:
                self._conclude(Decision(None, Denial.INTERRUPTED))
                self.judge = self._tracker = self._accepted = None  # Two would not fit a small Pi.
                self.judge = Decider(self._roster, self._config)
                self.cut()
            self._problem = self.judge.problem
        except FacegateError as error:
            self.judge, self._tracker, self._problem = None, None, str(error)
        self._report(ev.Fault(Alarm.BUNDLE, self._problem))

    def cut(self) -> None:
        """The next frame does not follow on from the last."""
        self._tracker = self.judge.verifier.tracker() if self.judge else None
        self._recent.clear()

    def obey(self, order: Order, now: float) -> None:
        if isinstance(order, ev.AdaptTemplate):
            self._adapt(order.attempt)
        elif isinstance(order, ev.StopCapture):
            self._watching = None
        elif self._watching and self._watching[0].attempt == order.attempt:
            self._watching[1].extend(now)
        else:
            earlier = [sample for at, sample in self._recent if now - at <= _EARLIER_SECONDS]
            self._watching = order, CaptureAttempt(self._config.rules, earlier, now)

    def see(self, frame: Image | None, now: float) -> Sample | FaceError:
        """Take one frame, or None for the empty doorway after a recording's end."""
        seen: Sample | FaceError = FaceError(Refusal.NO_FACE)
        if frame is not None and self._tracker:
            seen = self._tracker.observe(frame)
            if self._witness:
                self._witness.see(frame, seen, self._tracker.face)
        if isinstance(seen, Sample):
            self._recent.append((now, seen))
        if self._watching:
            self._advance(*self._watching, seen, now)
        if self._config.rules.mode is Mode.FACE:
            self._notice(seen)
        return seen

    def _advance(
        self, order: ev.StartCapture, sitting: CaptureAttempt, seen: Sample | FaceError, now: float
    ) -> None:
        prompt = sitting.prompt
        sitting.see(seen, now)
        if self.judge is None or (self.judge.refusal if order.person else self._problem):
            self._conclude(Decision(None, Denial.BUNDLE_REFUSED))
        elif sitting.reason:
            self._conclude(Decision(None, sitting.reason))
        elif sitting.over:
            self._conclude(_judge(self.judge, order, sitting))
        elif sitting.prompt != prompt:
            self._report(ev.Guidance(order.attempt, sitting.prompt))

    def _conclude(self, judgement: Decision) -> None:
        if self._watching is None:
            return
        (order, sitting), self._watching = self._watching, None
        self._recent.clear()  # No frame is judged twice.
        self._accepted = (order.attempt, judgement, sitting.samples) if judgement.person else None
        if self._witness and self.judge:
            self._witness.conclude(self.judge.verifier, order, sitting.samples, judgement)
        self._report(
            ev.FaceResult(order.attempt, judgement.person, judgement.reason, judgement.score)
        )

    def _notice(self, seen: Sample | FaceError) -> None:
        track = self._in_view
        if isinstance(seen, Sample) and not seen.repeated:
            track, self._misses = seen.track, 0
        else:
            self._misses += 1
            track = None if self._misses >= GONE_AFTER else track
        if track != self._in_view:
            self._in_view = track
            self._report(ev.FaceInView(track))

    def _adapt(self, attempt: int) -> None:
        if not (self._learn and self.judge and self._accepted and self._accepted[0] == attempt):
            return
        (_, judgement, samples), self._accepted = self._accepted, None
        person, matched, verifier = judgement.person, judgement.template, self.judge.verifier
        if person and matched and (adapted := verifier.adapt(verifier.template(matched), samples)):
            self._learn(person, matched, adapted.to_bytes())


def _judge(judge: Decider, order: ev.StartCapture, sitting: CaptureAttempt) -> Decision:
    try:
        return judge.judge(order.person, sitting.samples, sitting.turned)
    except BundleError:  # The bundle or the roster has changed since the last `refresh`.
        return Decision(None, Denial.INTERRUPTED)
    except FacegateError:
        return Decision(None, Denial.STORAGE_FAULT)
