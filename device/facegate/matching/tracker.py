"""Follows the nearest face from frame to frame, and says when it has left or become another."""

from dataclasses import replace
from itertools import count
from typing import NamedTuple

from facegate.arrays import Image
from facegate.errors import FaceError, Refusal
from facegate.matching.extractor import FeatureExtractor
from facegate.matching.rules import Rule
from facegate.matching.sample import Sample
from facegate.vision import motion
from facegate.vision.doorway import Doorway, DoorwayMemory
from facegate.vision.face import Box, Face
from facegate.vision.finder import as_frame
from facegate.vision.frozen import CopyDetector, ReplayDetector

LEFT_AFTER_FRAMES = 15  # Unusable or repeated frames in a row after which a face has left.

# While samples are taken, the detector runs this often, to notice someone who steps in front.
_DETECT_FRAMES = 4
_FOLLOW_FRAMES = 5  # Between runs of the networks on a face that is only followed.
_EMPTY_FRAMES = 15  # Between runs on an empty doorway in which nothing moves.
_EMPTY = (Refusal.NO_FACE, Refusal.TOO_DARK)

_tracks = count(1)


class Sighting(NamedTuple):
    """A face that was in view, of which no sample was taken. The fields are as in `Sample`."""

    track: int
    repeated: bool


Observation = Sample | Sighting | FaceError


class Tracker:
    """Give each of one camera's frames to `observe`, or to `follow` if no decision needs it.

    `same_person_threshold` is the similarity below which two frames show different faces. With
    `liveness`, samples go through the spoof check, and say whether they show the `doorway`.
    """

    def __init__(
        self,
        extractor: FeatureExtractor,
        rule: Rule,
        same_person_threshold: float,
        *,
        liveness: bool = True,
        doorway: DoorwayMemory | None = None,
    ) -> None:
        self._extractor = extractor
        # Load the spoof check now, and not while the first visitor waits.
        self._liveness = liveness and extractor.spoof_check is not None
        self._doorway = doorway or DoorwayMemory()
        self._rule = rule
        self._same_person_threshold = same_person_threshold
        self._copies, self._replays = CopyDetector(), ReplayDetector()
        self.face: Face | None = None  # Where it was last found. None after an unusable frame.
        self._track = 0  # Zero until the next face is given a number.
        self._reference: Sample | None = None  # The track's latest sample.
        self._empty: tuple[Image, Refusal] | None = None  # The doorway when last seen empty.
        self._since_detection = 0
        self._misses = LEFT_AFTER_FRAMES
        self._following = False
        self._refused_box: Box | None = None

    @property
    def box(self) -> Box | None:
        """Where the face in view is, even one that is too dark or otherwise unusable."""
        return self.face.box if self.face else self._refused_box

    @property
    def in_view(self) -> int | None:
        """The track of the face in view, or None once it has left."""
        return self._track if self._misses < LEFT_AFTER_FRAMES else None

    def observe(self, frame: Image) -> Sample | FaceError:
        """The next frame's sample, or why there is none."""
        frame = as_frame(frame)
        if reason := self._still_empty(frame):
            return self.miss(reason)
        if self._following or self.face is None or self._since_detection >= _DETECT_FRAMES:
            self.face, self._since_detection, self._following = None, 0, False
        try:
            sample = self._sample(frame, liveness=self._liveness)
        except FaceError as error:
            return self._refuse(frame, error)
        track, repeated = self._sight(frame, sample.box)
        doorway = Doorway.UNKNOWN
        if self._liveness:
            thumbnail = motion.thumbnail(frame)
            repeated |= self._replays(thumbnail, sample.box, frame.shape, exact=True)
            doorway = self._doorway.check(thumbnail, sample.box, frame.shape)
        return replace(sample, track=track, repeated=repeated, doorway=doorway)

    def follow(self, frame: Image, *, notice_change: bool = False) -> Sighting | FaceError:
        """Keep up with a face cheaply: find it in one frame of five, and check for no spoof.

        With `notice_change`, that frame is also embedded, so that another face gets another track.
        """
        frame, self._following = as_frame(frame), True
        if reason := self._still_empty(frame):
            return self.miss(reason)
        if self.face is not None and self._since_detection < _FOLLOW_FRAMES:
            return self._glimpse(frame, self.face.box)
        self.face, self._since_detection = None, 0
        try:
            if notice_change:
                box = self._sample(frame, liveness=False).box
            else:
                self.face = self._extractor.find(frame)
                box = self.face.box
        except FaceError as error:
            return self._refuse(frame, error)
        return self._glimpse(frame, box)

    def miss(self, reason: Refusal) -> FaceError:
        """Count a frame that has no usable face."""
        self.face = None
        self._misses += 1
        return FaceError(reason)

    def _still_empty(self, frame: Image) -> Refusal | None:
        """Why the doorway was found empty, if nothing has moved in it since."""
        self._since_detection += 1
        if self._empty is None or self._since_detection >= _EMPTY_FRAMES:
            return None
        doorway, reason = self._empty
        return None if motion.moved(doorway, motion.subsample(frame)) else reason

    def _sample(self, frame: Image, *, liveness: bool) -> Sample:
        """Take a sample, and end the track if it is of another face."""
        take, reference, followed = self._extractor.take, self._reference, self.face
        sample, self.face = take(frame, followed, liveness=liveness)
        if reference is not None and not self._same(reference, sample):
            if followed:  # The mesh can misfit a face that has jumped, so detect it afresh.
                sample, self.face = take(frame, liveness=liveness)
            if not self._same(reference, sample):
                self._track = 0  # Zero until the next face is given a number.
        self._reference = sample
        return sample

    def _glimpse(self, frame: Image, box: Box) -> Sighting:
        """A sighting of a face that is only followed. A loop that starts now is known later."""
        track, repeated = self._sight(frame, box)
        if self._liveness:
            repeated |= self._replays(motion.thumbnail(frame), box, frame.shape, exact=False)
        return Sighting(track, repeated)

    def _sight(self, frame: Image, box: Box) -> Sighting:
        """Only copies end a track: what looks like a replay may be someone keeping very still."""
        repeated = self._copies(frame, box)
        if not self._track or (self.in_view is None and not repeated):
            self._track = next(_tracks)
        self._empty, self._misses = None, self._misses + 1 if repeated else 0
        return Sighting(self._track, repeated)

    def _refuse(self, frame: Image, error: FaceError) -> FaceError:
        reason, self._refused_box = error.reason, Box(*error.box) if error.box else None
        # Someone who was just here is probably still here, so keep looking until they have left.
        empty = reason in _EMPTY and self.in_view is None
        self._empty = (motion.subsample(frame), reason) if empty else None
        return self.miss(reason)

    def _same(self, before: Sample, after: Sample) -> bool:
        similarity = self._rule.similarity(before.outputs[None], after.outputs[None])
        return bool(similarity.item() >= self._same_person_threshold)
