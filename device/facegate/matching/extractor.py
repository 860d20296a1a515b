"""From a frame to a sample: detect, mesh, gate, check for a spoof, represent and classify."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from facegate.arrays import Image
from facegate.errors import BundleError
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.face_network import FaceNetwork
from facegate.matching.sample import Sample
from facegate.vision.detector import Detector
from facegate.vision.face import Box, Face
from facegate.vision.finder import FaceFinder
from facegate.vision.liveness import SETTINGS_PART, SpoofCheck, SpoofNetworkSettings
from facegate.vision.mesh import Mesh
from facegate.vision.stopwatch import Stopwatch


def load_finder(parts: BundleParts) -> FaceFinder:
    five_points = parts.network("five-points") if "five-points" in parts else None
    return FaceFinder(Detector(parts.network("detector")), Mesh(parts.network("mesh"), five_points))


def load_spoof_check(parts: BundleParts) -> SpoofCheck | None:
    if "liveness" not in parts:
        return None
    settings = [SpoofNetworkSettings()]
    if SETTINGS_PART in parts:
        settings = parts.settings(SETTINGS_PART, list[SpoofNetworkSettings])
    if not settings:
        raise BundleError("the bundle lists no spoof network", "build it again")
    return SpoofCheck([(parts.network(each.part), each) for each in settings])


class FeatureExtractor:
    """Turns a photo or a frame into a `Sample`."""

    def __init__(self, parts: BundleParts, networks: Iterable[FaceNetwork]) -> None:
        self._parts = parts
        self._finder = load_finder(parts)
        self.networks = list(networks)
        self._croppers = {n.representation.framing: n.representation.crop for n in self.networks}
        self._spoof_thread = ThreadPoolExecutor(1) if parts.spoof_check_thread else None

    @cached_property
    def spoof_check(self) -> SpoofCheck | None:
        """Loaded on first use, which work on photos never makes."""
        return load_spoof_check(self._parts)

    def find(self, frame: Image, last: Face | None = None, posters: Sequence[Box] = ()) -> Face:
        """The nearest face, with no sample taken of it. FaceError says why it is unusable."""
        return self._finder.track(frame, last, posters=posters)[0]

    def take(
        self,
        frame: Image,
        last: Face | None = None,
        *,
        liveness: bool = True,
        photo: bool = False,
        quick: bool = False,
        posters: Sequence[Box] = (),
        embed: FaceNetwork | None = None,
    ) -> tuple[Sample, Face]:
        """`last` is the face in the frame before, to be followed instead of detected again.

        A `photo` is searched more thoroughly than a camera's frame. The network to `embed` with
        runs now, beside the spoof check, and any other when its feature is read.
        """
        stopwatch = Stopwatch()
        if photo:
            face, quality = self._finder.find(frame, stopwatch)
        else:
            face, quality = self._finder.track(frame, last, stopwatch, posters, quick)
        check, live = self.spoof_check if liveness else None, None
        if check and not face.upright:  # The spoof check knows only upright faces.
            check, live = None, 0.0
        running = check and self._spoof_thread and self._spoof_thread.submit(check, frame, face.box)
        crops = {framing: crop(frame, face) for framing, crop in self._croppers.items()}
        features = {n.embedder: n.feature(crops[n.representation.framing]) for n in self.networks}
        stopwatch.end("represent")
        if check and not running:
            live = check(frame, face.box)
            stopwatch.end("liveness")
        if embed:
            _ = features[embed.embedder].vector
            stopwatch.end("represent")
            _ = features[embed.embedder].outputs
        stopwatch.end("classify")
        if running:
            live = running.result()
            stopwatch.end("liveness")
        pose = face.box, face.yaw, face.pitch
        return Sample(
            features,
            live,
            quality.measure,
            *pose,
            aligned=quality.aligned,
            seconds=stopwatch.seconds,
        ), face
