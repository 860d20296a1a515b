"""Follows the nearest face from frame to frame, and says when it becomes another face."""

from dataclasses import replace
from itertools import count, cycle

from facegate.arrays import Image
from facegate.errors import FaceError, Refusal
from facegate.matching.extractor import FeatureExtractor
from facegate.matching.rules import Rule
from facegate.matching.sample import Sample
from facegate.vision import motion
from facegate.vision.face import Face
from facegate.vision.finder import as_frame

# The detector runs at least this often, so that no attempt misses someone stepping in front.
_DETECT_EVERY = 4
_LOOK_EVERY = 15  # Frames between looks at an empty doorway in which nothing moves.
_FORGET_AFTER = 15  # Unusable frames in a row that end a track.
_EMPTY = (Refusal.NO_FACE, Refusal.TOO_DARK)

_tracks = count(1)


class Tracker:
    """`one_person` is the likeness below which two frames are taken to show different faces."""

    def __init__(self, sampler: FeatureExtractor, rule: Rule, one_person: float) -> None:
        self._sampler = sampler
        self._rule = rule
        self._one_person = one_person
        self._repeats = motion.Repeats()
        self.face: Face | None = None  # In the last frame.
        self._last: Sample | None = None  # The track's latest.
        self._empty: tuple[Image, Refusal] | None = None  # The doorway when last seen empty.
        self._since_detection = 0
        self._misses = 0
        self._turns = cycle((False, True))

    def observe(self, frame: Image) -> Sample | FaceError:
        """The next frame's sample, or why there is none."""
        frame = as_frame(frame)
        self._since_detection += 1
        if self._empty and self._since_detection < _LOOK_EVERY:
            doorway, reason = self._empty
            if not motion.moved(doorway, motion.glance(frame)):
                return self._miss(reason)
        if self.face is None or self._since_detection >= _DETECT_EVERY:
            self.face, self._since_detection = None, 0
        try:
            sample = self._next(frame)
        except FaceError as error:
            # Someone who was just here is probably still here, so keep looking for a while.
            empty = error.reason in _EMPTY and self._last is None
            self.face, self._empty = None, (motion.glance(frame), error.reason) if empty else None
            return self._miss(error.reason)
        sample = replace(sample, repeated=self._repeats(frame, sample.box))
        if sample.repeated and sample.live_probability is not None:
            sample = replace(sample, live_probability=0.0)
        self._last, self._empty, self._misses = sample, None, 0
        return sample

    def _next(self, frame: Image) -> Sample:
        """The frame's sample, with its track."""
        last = self._last
        if last is not None:
            sample, self.face = self._sampler.take(frame, self.face, mirrored=next(self._turns))
            if self._same(last, sample):
                return replace(sample, track=last.track)
        # The mesh can misfit a face that has jumped, so look afresh before calling it another.
        sample, self.face = self._sampler.take(frame)
        return replace(
            sample, track=last.track if last and self._same(last, sample) else next(_tracks)
        )

    def _miss(self, reason: Refusal) -> FaceError:
        self._misses += 1
        if self._misses >= _FORGET_AFTER:
            self._last = None
        return FaceError(reason)

    def _same(self, before: Sample, after: Sample) -> bool:
        likeness = self._rule.likeness(before.outputs[None], after.outputs[None])
        return bool(likeness.item() >= self._one_person)
