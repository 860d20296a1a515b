"""Follows the nearest face from frame to frame, and says when it has left or become another."""

from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

from facegate.arrays import Floats, Image
from facegate.errors import FaceError, Refusal
from facegate.matching.extractor import FeatureExtractor
from facegate.matching.sample import Sample
from facegate.vision import motion
from facegate.vision.doorway import Doorway, DoorwayMemory, Scene
from facegate.vision.face import Box, Face
from facegate.vision.finder import as_frame
from facegate.vision.frozen import CopyDetector, Posters, ReplayDetector

LEFT_AFTER_FRAMES = 15  # Unusable or repeated frames in a row after which a face has left.

# While samples are taken, the detector runs this often, to notice someone who steps in front.
_DETECT_FRAMES = 4
_FOLLOW_FRAMES = 5  # Between runs of the networks on a face that is only followed.
_EMPTY_FRAMES = 15  # Between runs on an empty doorway in which nothing moves.
_EMPTY = (Refusal.NO_FACE, Refusal.TOO_DARK, Refusal.FROZEN)  # The last is a poster alone.
_FPS = 15  # The pace at which `observe` learns the doorway by itself.

_tracks = count(1)


class Sighting(NamedTuple):
    """A face that was in view, of which no sample was taken. The fields are as in `Sample`."""

    track: int
    repeated: bool


Observation = Sample | Sighting | FaceError


class Tracker:
    """Give each of one camera's frames to `observe`, or to `follow` if no decision needs it.

    With `liveness`, samples go through the spoof check, and say whether they show the `doorway`. A
    caller who gives that calls `learn_doorway`. Otherwise `observe` learns it from empty frames.
    """

    def __init__(
        self,
        extractor: FeatureExtractor,
        *,
        liveness: bool = True,
        doorway: DoorwayMemory | None = None,
    ) -> None:
        self._extractor = extractor
        # Load the spoof check now, and not while the first visitor waits.
        self._liveness = liveness and extractor.spoof_check is not None
        self.doorway = doorway or DoorwayMemory()
        self._own_frames = None if doorway else count()
        self._latest: tuple[int, Scene, Box] | None = None  # Of the last sample, for `_vouch`.
        # A quick network may say that a face is the same, but never alone that it is another.
        main, *others = extractor.networks
        self._networks = [*(each for each in others if each.entry.quick), main]
        self._copies, self._replays = CopyDetector(), ReplayDetector()
        self._posters = Posters()
        self.face: Face | None = None  # Where it was last found. None after an unusable frame.
        self._track = 0  # Zero until the next face is given a number.
        self._reference: Sample | None = None  # The track's latest sample.
        self._empty: tuple[Image, Refusal] | None = None  # The doorway when last seen empty.
        self._since_detection = 0
        self._misses = LEFT_AFTER_FRAMES
        self._following = False
        self._unknown = False  # Whether the face has been followed with no check of who it is.
        self._refusal = FaceError(Refusal.TOO_FEW)  # The last that the networks gave.

    @property
    def box(self) -> Box | None:
        """Where the face in view is, even one that is too dark or otherwise unusable."""
        if self.face:
            return self.face.box
        box, far = self._refusal.box, self._refusal.reason is Refusal.TOO_FAR
        return Box(*box) if box and not far else None

    @property
    def in_view(self) -> int | None:
        """The track of the face in view, or None once it has left."""
        return self._track if self._misses < LEFT_AFTER_FRAMES else None

    def observe(self, frame: Image, *, mesh: bool = False) -> Sample | FaceError:
        """The next frame's sample, or why there is none. With `mesh`, its pose is exact."""
        frame = as_frame(frame)
        seen = self._observe(frame, mesh)
        if self._own_frames and self._liveness:
            self.learn_doorway(frame, next(self._own_frames) / _FPS)
        return seen

    def follow(
        self, frame: Image, *, notice_change: bool = False, closely: bool = False
    ) -> Sighting | FaceError:
        """Keep up with a face cheaply: find it in one frame of five, and check for no spoof.

        With `notice_change`, that frame is also embedded, so that another face gets another track.
        `closely` places the face in the other frames too.
        """
        frame, self._following = as_frame(frame), True
        self._unknown = not notice_change
        if reason := self._still_empty(frame):
            return self.miss(reason)
        if self.face is None or self._since_detection >= _FOLLOW_FRAMES:
            self.face, self._since_detection = None, 0
        try:
            if self.face is None and notice_change:
                self._sample(frame, liveness=False)
            elif self.face is None or closely:
                self.face = self._extractor.find(frame, self.face, self._posters.showing(frame))
        except FaceError as error:
            return self._refuse(frame, error)
        assert self.face is not None
        return self._sight(
            frame, self.face.box, motion.thumbnail(frame) if self._liveness else None
        )

    def learn_doorway(self, frame: Image, now: float) -> None:
        """Look at the frame that has just been given, if it is time and nobody is near."""
        reason, box = self._refusal.reason, self._refusal.box
        nobody = self.face is None and self.in_view is None and reason in (*_EMPTY, Refusal.TOO_FAR)
        if nobody and self.doorway.due(now):
            faces = self._posters.showing(frame) + ([Box(*box)] if box else [])
            self.doorway.learn(frame, now, faces)

    def miss(self, reason: Refusal) -> FaceError:
        """Count a frame that has no usable face."""
        self.face = None
        self._misses += 1
        return FaceError(reason)

    def _observe(self, frame: Image, mesh: bool) -> Sample | FaceError:
        if reason := self._still_empty(frame):
            return self.miss(reason)
        if self._following or self.face is None or self._since_detection >= _DETECT_FRAMES:
            self.face, self._since_detection, self._following = None, 0, False
        scene = Scene.of(frame) if self._liveness else None  # While the frame is in the cache.
        try:
            sample = self._sample(frame, liveness=self._liveness, quick=not mesh)
        except FaceError as error:
            return self._refuse(frame, error)
        track, repeated = self._sight(frame, sample.box, scene.grey if scene else None)
        doorway, vouch = Doorway.UNKNOWN, None
        if scene and (doorway := self.doorway.check(scene, sample.box)) is Doorway.UNKNOWN:
            self._latest, vouch = (track, scene, sample.box), partial(self._vouch, track)
        return replace(sample, track=track, repeated=repeated, doorway=doorway, vouch=vouch)

    def _vouch(self, track: int) -> None:
        """An enrolment calls this from another thread, perhaps some frames late."""
        if (latest := self._latest) and latest[0] == track:
            self.doorway.vouch(*latest[1:])

    def _still_empty(self, frame: Image) -> Refusal | None:
        """Why the doorway was found empty, if nothing has moved in it since."""
        self._since_detection += 1
        if self._empty is None or self._since_detection >= _EMPTY_FRAMES:
            return None
        doorway, reason = self._empty
        return None if motion.moved(doorway, motion.subsample(frame)) else reason

    def _sample(self, frame: Image, *, liveness: bool, quick: bool = False) -> Sample:
        """Take a sample, and end the track if it is of another face.

        The first after `follow` is not embedded, and the very next frame is taken to be its face.
        """
        take = partial(self._extractor.take, quick=quick, posters=self._posters.showing(frame))
        if self._unknown:
            sample, self.face = take(frame, self.face, liveness=liveness)
            self._reference, self._unknown = replace(sample, provisional=True), False
            return self._reference
        take = partial(take, embed=self._networks[0])
        reference, followed = self._reference, self.face
        sample, self.face = take(frame, followed, liveness=liveness)
        if (
            reference
            and not (reference.provisional and followed)
            and not self._same(reference, sample)
        ):
            if followed:  # The mesh can misfit a face that has jumped, so detect it afresh.
                sample, self.face = take(frame, liveness=liveness)
            if not self._same(reference, sample):
                self._track = 0  # Zero until the next face is given a number.
        self._reference = sample
        return sample

    def _sight(self, frame: Image, box: Box, thumbnail: Floats | None) -> Sighting:
        """Copies and posters end a track. What looks like a replay may be someone very still."""
        repeated = self._copies(frame, box)
        if not self._track or (self.in_view is None and not repeated):
            self._track = next(_tracks)
        self._empty, self._misses = None, self._misses + 1 if repeated else 0
        if thumbnail is not None:
            repeated |= self._replays(thumbnail, box, frame.shape, exact=not self._following)
        if self._posters.notice(frame, box, repeated):
            self.face, self._misses = None, LEFT_AFTER_FRAMES
            self._refusal = FaceError(Refusal.FROZEN)
        return Sighting(self._track, repeated)

    def _refuse(self, frame: Image, error: FaceError) -> FaceError:
        if error.reason is Refusal.NO_FACE and self._posters.showing(frame):
            error = FaceError(Refusal.FROZEN)
        self._refusal = error.with_traceback(None)
        # Someone who was just here is probably still here, so keep looking until they have left.
        empty = error.reason in _EMPTY and self.in_view is None
        self._empty = (motion.subsample(frame), error.reason) if empty else None
        return self.miss(error.reason)

    def _same(self, before: Sample, after: Sample) -> bool:
        return any(
            network.alike(*(s.features[network.embedder].outputs[None] for s in (before, after)))
            for network in self._networks
        )
