"""The Verifier: frames to samples, samples to templates, and both to a decision."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from typing import Self

import numpy as np

from facegate.arrays import Floats, Image
from facegate.errors import BundleError, FaceError, Refusal
from facegate.matching.bundle import Bundle
from facegate.matching.bundle_parts import BundleParts, Threads
from facegate.matching.calibration import DEFAULT_RATE
from facegate.matching.comparison import PairComparison, Picture, rate_of_score
from facegate.matching.extractor import FeatureExtractor
from facegate.matching.gallery import Gallery
from facegate.matching.head import Head
from facegate.matching.match import Match, decide, score_samples
from facegate.matching.rules import stack
from facegate.matching.sample import PackedSample, Sample
from facegate.matching.template import Template, as_stored
from facegate.matching.tracker import Tracker
from facegate.matching.vetting import fit_to_enrol, require_one_person
from facegate.vision.doorway import DoorwayMemory
from facegate.vision.finder import as_frame

MAX_ENROLLED_SAMPLES = 16
MAX_LEARNT_SAMPLES = 4

# However a template has adapted, a face must still match the enrolment at this false-accept rate,
# held to between 10 and 100 times the door's.
_ANCHOR_RATE = 1e-3
# A face that matches at this share of the door's rate has nothing to teach the template.
_FAMILIAR_RATE = 0.01


class Verifier:
    """Runs one bundle. Use it from one thread at a time.

    `false_accept_rate` is per attempt by an impostor, and defaults to `Bundle.default_rate`.
    `threads="auto"` takes the fastest number.
    """

    def __init__(
        self, bundle: Bundle, *, threads: Threads = 1, false_accept_rate: float | None = None
    ) -> None:
        self._roster_rate = false_accept_rate or max(DEFAULT_RATE, bundle.calibration.best_rate)
        if false_accept_rate is None:
            false_accept_rate = bundle.default_rate
        self.bundle = bundle
        self.false_accept_rate = false_accept_rate
        self.threshold = bundle.calibration.threshold(false_accept_rate)
        self._same_person_threshold = bundle.calibration.same_person_threshold
        anchor = min(max(_ANCHOR_RATE, 10 * false_accept_rate), 100 * false_accept_rate)
        self._leeway = self.threshold - bundle.calibration.estimate(anchor)
        self.parts = BundleParts(bundle.parts, threads=threads)
        self.head = Head(bundle.manifest.design, self.parts)

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        threads: Threads = 1,
        *,
        false_accept_rate: float | None = None,
        signer: bytes | None = None,
    ) -> Self:
        """Read a bundle. With `signer`, an Ed25519 public key, refuse one that another signed."""
        return cls(Bundle.read(path, signer), threads=threads, false_accept_rate=false_accept_rate)

    @cached_property
    def _extractor(self) -> FeatureExtractor:
        """Not loaded until a frame comes: work on templates needs none of its networks."""
        return FeatureExtractor(self.parts, self.head)

    def sample(self, image: Image, *, liveness: bool = True) -> Sample:
        """The main face in a B, G, R uint8 image. FaceError says why it is unusable.

        With `liveness=False` the spoof check is neither loaded nor run.
        """
        return self._extractor.take(as_frame(image), liveness=liveness, photo=True)[0]

    def sample_photo(self, photo: Picture, label: str) -> Sample:
        """As `sample`, of an image or a file, with no spoof check. A FaceError names the photo."""
        from facegate.vision.photos import read_image  # A door never needs Pillow.

        if isinstance(photo, str | bytes | PathLike):
            photo = read_image(photo, label)
        try:
            return self.sample(photo, liveness=False)
        except FaceError as error:
            raise error.about(label) from None

    def compare(self, a: Picture, b: Picture) -> PairComparison:
        """Whether two photos show one person. Each is a path, a file's bytes or an image.

        FaceError unless each has a usable face and one is fit to enrol, because poor pictures of
        different people look alike. The order makes no difference, and there is no spoof check.
        """
        labels = [
            str(photo) if isinstance(photo, str | PathLike) else f"the {place} photo"
            for photo, place in ((a, "first"), (b, "second"))
        ]
        samples = [self.sample_photo(*each) for each in zip((a, b), labels, strict=True)]
        scores = [
            self.match([samples[1 - index]], self.enrol([samples[index]]), liveness=False).score
            for index in fit_to_enrol(samples, labels)
        ]
        score = sum(scores) / len(scores)
        rate = rate_of_score(self.bundle.calibration, score)
        return PairComparison(score >= self.threshold, score, self.threshold, rate)

    def tracker(self, liveness: bool = True, doorway: DoorwayMemory | None = None) -> Tracker:
        """For the consecutive frames of one camera. The caller teaches the `doorway`."""
        rule, threshold = self.head.rule, self._same_person_threshold
        return Tracker(self._extractor, rule, threshold, liveness=liveness, doorway=doorway)

    def track(self, frames: Iterable[Image]) -> Iterator[Sample | None]:
        """A sample for each of some consecutive frames, or None where one is unusable."""
        tracker = self.tracker()
        for frame in frames:
            seen = tracker.observe(frame)
            yield seen if isinstance(seen, Sample) else None

    def enrol(self, samples: Sequence[Sample], labels: Sequence[str] | None = None) -> Template:
        """A template of the samples that pass the enrolment gates; poorer ones are left out.

        FaceError if none passes, or if they do not all show one person.
        `labels` names the samples in messages.
        """
        return self._template(_evenly_spaced(self._vetted(samples, labels), MAX_ENROLLED_SAMPLES))

    def extend(
        self, template: Template, samples: Sequence[Sample], labels: Sequence[str] | None = None
    ) -> Template:
        """The template with more enrolment samples, which must be of the same person."""
        vectors = self._vetted(samples, labels)
        enrolled, learnt = np.split(self._own(template).vectors, [template.enrolled])
        similarity = self.head.rule.similarity(*map(self.head.outputs, (vectors, enrolled)))
        if similarity.mean() < self._same_person_threshold:
            raise FaceError(
                Refusal.DIFFERENT_PEOPLE,
                "this is not the person who is enrolled",
                "check the name, or replace the enrolment",
            )
        return self._template(
            _evenly_spaced(np.concatenate([enrolled, vectors]), MAX_ENROLLED_SAMPLES), learnt
        )

    def match(self, samples: Sequence[Sample], template: Template, liveness: bool = True) -> Match:
        """One decision on the samples of one attempt: each must match, and be live."""
        models = [self._own(template).model]
        if template.adapted_model is not None:
            models.append(template.adapted_model)
        both = self.scores(samples, stack(models))
        scores = np.minimum(both[:, -1], both[:, 0] + self._leeway).tolist()
        return decide(samples, scores, self.threshold, liveness=liveness)

    def scores(self, samples: Sequence[Sample], models: Floats) -> Floats:
        """The score of each sample against each of some stacked models: (samples, models)."""
        return score_samples(self.head.rule, samples, models)

    def adapt(self, template: Template, samples: Sequence[Sample]) -> Template | None:
        """The template with a sample of this attempt added, or None if it may not add one.

        The attempt must be live, accepted and fit to enrol. What is learnt can add no more than a
        fixed leeway to the score of the enrolled vectors, which never change. So whatever is fed
        to a template, it cannot be walked to a face unlike its owner's.
        """
        fit = [sample for sample in samples if sample.quality.enrolment_refusal() is None]
        checked = all(sample.live_probability is not None for sample in samples)
        if not (fit and checked and self.bundle.liveness and self.match(samples, template)):
            return None
        latest = template.model if template.adapted_model is None else template.adapted_model
        familiar = self.bundle.calibration.estimate(self.false_accept_rate * _FAMILIAR_RATE)
        if self.scores(samples, stack([latest])).mean() >= familiar:
            return None
        enrolled, learnt = np.split(template.vectors, [template.enrolled])
        learnt = np.concatenate([learnt, np.mean([each.vector for each in fit], axis=0)[None]])
        return self._template(enrolled, learnt[-MAX_LEARNT_SAMPLES:])

    def gallery(self, templates: Iterable[tuple[str, bytes]] = ()) -> Gallery:
        """Many people's stored templates, by ID, to be searched at once."""
        parsed = ((key, self.template(data)) for key, data in templates)
        rates = self._roster_rate, self.false_accept_rate
        return Gallery(self.head, self.bundle.calibration, *rates, parsed)

    def template(self, data: bytes) -> Template:
        """A stored template. BundleError if it belongs to another bundle."""
        return self._own(Template.parse(data))

    def rebuild(self, data: bytes) -> Template:
        """A template stored under any bundle with the same embedder, remade for this one."""
        old = Template.parse(data)
        if old.bundle == self.bundle.id:
            return old
        if old.embedder != self.bundle.embedder:
            raise BundleError("this bundle has another embedder", "people must enrol again for it")
        return self._template(*np.split(old.vectors, [old.enrolled]))

    def restore_sample(self, data: bytes) -> Sample:
        """The inverse of `Sample.to_bytes`, under a bundle with the same embedder."""
        packed = PackedSample.parse(data)
        (outputs,) = self.head.outputs([packed.vector])
        pose = packed.box, packed.yaw, packed.pitch
        return Sample(
            packed.vector, outputs, packed.live_probability, lambda: packed.quality, *pose
        )

    def _own(self, template: Template) -> Template:
        if template.bundle != self.bundle.id:
            raise BundleError("this template was made under another bundle", "rebuild it first")
        return template

    def _template(self, enrolled: Floats, learnt: Floats | None = None) -> Template:
        vectors = as_stored(enrolled if learnt is None else np.concatenate([enrolled, learnt]))
        count = len(enrolled)
        model = as_stored(self.head.model(vectors[:count]))
        adapted = as_stored(self.head.model(vectors)) if len(vectors) > count else None
        return Template(self.bundle.id, self.bundle.embedder, count, vectors, model, adapted)

    def _vetted(self, samples: Sequence[Sample], labels: Sequence[str] | None) -> Floats:
        """The vectors of samples that pass the enrolment gates and show one person."""
        labels = labels or [f"sample {number}" for number in range(1, len(samples) + 1)]
        fit = fit_to_enrol(samples, labels)
        samples, labels = [samples[index] for index in fit], [labels[index] for index in fit]
        require_one_person(samples, labels, self.head.rule, self._same_person_threshold)
        return np.stack([sample.vector for sample in samples])


def _evenly_spaced(vectors: Floats, most: int) -> Floats:
    """At most `most` of them, evenly spaced."""
    rows = np.linspace(0, len(vectors) - 1, min(most, len(vectors))).round().astype(int)
    return vectors.take(rows, axis=0)
