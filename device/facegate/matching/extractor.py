"""The way of one frame: detect, mesh, gate, check for a spoof, represent, project, classify."""

from facegate.arrays import Image
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.head import Head
from facegate.matching.representations.embedding import Embedding
from facegate.matching.sample import Sample
from facegate.vision.detector import Detector
from facegate.vision.face import Face
from facegate.vision.finder import FaceFinder
from facegate.vision.liveness import SpoofCheck
from facegate.vision.mesh import Mesh
from facegate.vision.stopwatch import Stopwatch


def load_finder(parts: BundleParts) -> FaceFinder:
    return FaceFinder(Detector(parts.network("detector")), Mesh(parts.network("mesh")))


def load_spoof_check(parts: BundleParts) -> SpoofCheck | None:
    return SpoofCheck(parts.network("liveness")) if "liveness" in parts else None


class FeatureExtractor:
    def __init__(self, parts: BundleParts, head: Head) -> None:
        self._finder = load_finder(parts)
        self._spoof_check = load_spoof_check(parts)
        self._head = head

    def take(
        self, frame: Image, last: Face | None = None, *, mirrored: bool | None = None
    ) -> tuple[Sample, Face]:
        """`last` is the face in the frame before, to be followed instead of detected again.

        If `mirrored` is given, an embedding is of that one view, and not of both.
        """
        laps = Stopwatch()
        face, inspection = self._finder.find(frame, last, laps)
        live = None
        if self._spoof_check is not None:
            live = self._spoof_check(frame, face.box)
            laps.end("liveness")
        representation = self._head.representation
        if mirrored is not None and isinstance(representation, Embedding):
            vector = representation.represent_half(frame, face, mirrored=mirrored)
        else:
            vector = representation.represent(frame, face)
        laps.end("represent")
        (outputs,) = self._head.outputs([vector])
        laps.end("classify")
        pose = face.box, face.yaw, face.pitch
        return Sample(vector, outputs, live, inspection.measure, *pose, seconds=laps.seconds), face
