"""The Verifier: frames to samples, samples to templates, and both to a decision."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Self

import numpy as np

from facegate.arrays import Floats, Image
from facegate.errors import BundleError, FaceError, Refusal
from facegate.matching.bundle import Bundle
from facegate.matching.bundle_parts import BundleParts, Threads
from facegate.matching.calibration import DEFAULT_RATE
from facegate.matching.extractor import FeatureExtractor
from facegate.matching.face_network import FaceNetwork
from facegate.matching.gallery import Gallery
from facegate.matching.match import Match, PairComparison, Picture, decide, rate_of_score
from facegate.matching.representations.embedding import Embedding
from facegate.matching.rules import stack
from facegate.matching.sample import PackedSample, Sample
from facegate.matching.template import Template, as_stored
from facegate.matching.tracker import Tracker
from facegate.matching.vetting import fit_to_enrol, require_one_person
from facegate.runtime import release_memory
from facegate.vision.doorway import DoorwayMemory
from facegate.vision.finder import as_frame

MAX_ENROLLED_SAMPLES = 16
MAX_LEARNT_SAMPLES = 4

# However a template has adapted, a face must still match the enrolment at this false-accept rate,
# held to between 10 and 100 times the door's.
_ANCHOR_RATE = 1e-3
# A face that matches at this share of the door's rate has nothing to teach the template.
_FAMILIAR_RATE = 0.01
# The share of the false-accept rate at which a quick network settles a frame. The main network
# would make most of its false accepts too, and the rest fit within the thresholds' margin.
_QUICK_SHARE = 0.5
# A template gains a network from entries that match at a tenth of the door's rate, or at this.
_GAIN_RATE = 1e-5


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
        self.quick_threshold = bundle.calibration.estimate(false_accept_rate * _QUICK_SHARE)
        anchor = min(max(_ANCHOR_RATE, 10 * false_accept_rate), 100 * false_accept_rate)
        self._leeway = self.threshold - bundle.calibration.estimate(anchor)
        self.parts = BundleParts(bundle.parts, threads=threads)
        loaded = (FaceNetwork(entry, self.parts, bundle.calibration) for entry in bundle.networks)
        self.networks = {network.embedder: network for network in loaded}
        self.head = self.networks[bundle.embedder]  # The main one.
        self._timed = False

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
        return FeatureExtractor(self.parts, self.networks.values())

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
        fit = fit_to_enrol(samples, labels)
        models = {i: self.part(self.head.embedder, samples[i].vector[None]).model for i in fit}
        scores = [self.scores([samples[1 - i]], stack([models[i]])).item() for i in fit]
        score = sum(scores) / len(scores)
        rate = rate_of_score(self.bundle.calibration, score)
        return PairComparison(score >= self.threshold, score, self.threshold, rate)

    def tracker(self, liveness: bool = True, doorway: DoorwayMemory | None = None) -> Tracker:
        """For the consecutive frames of one camera. The caller teaches the `doorway`."""
        if not self._timed:
            for network in self.networks.values():
                if isinstance(network.representation, Embedding):
                    network.representation.speed_up()
            self._timed = True
            release_memory()
        return Tracker(self._extractor, liveness=liveness, doorway=doorway)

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
        return Template.of(self.part(*each) for each in self._vetted(samples, labels).items())

    def extend(
        self, template: Template, samples: Sequence[Sample], labels: Sequence[str] | None = None
    ) -> Template:
        """The template with more enrolment samples, which must be of the same person."""
        new, parts = self._vetted(samples, labels), self._own(template).networks
        network = self.networks[template.embedder]
        both = new.get(network.embedder), template.vectors[: template.enrolled]
        if both[0] is None or not network.alike(network.outputs(both[0]), network.outputs(both[1])):
            raise FaceError(
                Refusal.DIFFERENT_PEOPLE,
                "this is not the person who is enrolled",
                "check the name, or replace the enrolment",
            )
        for name, vectors in new.items():
            enrolled, learnt = parts[name].split() if name in parts else (vectors[:0], None)
            parts[name] = self.part(name, np.concatenate([enrolled, vectors]), learnt)
        return self.assemble(parts)

    def match(self, samples: Sequence[Sample], template: Template, liveness: bool = True) -> Match:
        """One decision on the samples of one attempt: each must match, and be live.

        A quick network settles the samples that match clearly. Only the rest go to the template's
        first network, which decides on them.
        """
        if not samples:
            raise FaceError(Refusal.TOO_FEW)
        scores, embedders = zip(*(self._settle(each, template) for each in samples), strict=True)
        match = decide(samples, scores, self.threshold, liveness=liveness)
        return replace(match, embedders=embedders)

    def scores(self, samples: Sequence[Sample], models: Floats) -> Floats:
        """The main network's scores against some stacked models: (samples, models)."""
        return self.head.scores(samples, models)

    def adapt(self, template: Template, samples: Sequence[Sample]) -> Template | None:
        """The template with a sample of this attempt added, or None if it may not add one.

        The attempt must be live, accepted and fit to enrol. What is learnt can add no more than a
        fixed leeway to the score of the enrolled vectors, which never change. So whatever is fed
        to a template, it cannot be walked to a face unlike its owner's. It may also `gain`.
        """
        if not samples:
            return None
        first = (*self._quick(template, samples[-1]), template)[0]
        latest = first.model if first.adapted_model is None else first.adapted_model
        familiar = self.bundle.calibration.estimate(self.false_accept_rate * _FAMILIAR_RATE)
        score = self.networks[first.embedder].scores(samples[-1:], stack([latest])).item()
        if score >= familiar or not (fit := self._fit_to_learn(template, samples)):
            return self.gain(template, samples)
        parts = template.networks
        for name in parts.keys() & fit[0].features.keys():
            enrolled, learnt = parts[name].split()
            learnt = np.concatenate([learnt, _mean(fit, name)])[-MAX_LEARNT_SAMPLES:]
            parts[name] = self.part(name, enrolled, learnt)
        adapted = self.assemble(parts, template)
        return self.gain(adapted, samples) or adapted

    def gain(self, template: Template, samples: Sequence[Sample]) -> Template | None:
        """The template after this attempt counts towards the networks that it lacks, or None.

        A network is gained from two entries in a row. Each must match the enrolled vectors by a
        wide margin, and the new network must find them as alike. So one false accept enrols nobody.
        """
        parts, pending = self._own(template).networks, {}
        missing = self.networks.keys() - parts.keys()
        if not (missing and (fit := self._fit_to_learn(template, samples))):
            return None
        wide = self.bundle.calibration.estimate(min(self.false_accept_rate / 10, _GAIN_RATE))
        if self.networks[template.embedder].scores(samples, stack([template.model])).min() < wide:
            return None
        for name in missing & fit[0].features.keys():
            seen = as_stored(_mean(fit, name))
            pending[name] = seen.tobytes()
            if template.pending.get(name) not in (None, pending[name]):
                earlier = np.frombuffer(template.pending[name], seen.dtype)[None]
                model = stack([self.part(name, earlier).model])
                if self.networks[name].scores(fit, model).min() >= wide:
                    parts[name] = self.part(name, np.concatenate([earlier, seen]))
        return self.assemble(parts, replace(template, pending=pending))

    def gallery(self, templates: Iterable[tuple[str, bytes]] = ()) -> Gallery:
        """Many people's stored templates, by ID, to be searched at once."""
        rates = self._roster_rate, self.false_accept_rate
        gallery = Gallery(self.bundle.calibration, self.networks, *rates)
        for key, data in templates:
            gallery.add(key, self.template(data))
        return gallery

    def template(self, data: bytes) -> Template:
        """A stored template. BundleError if it belongs to another bundle."""
        return self._own(Template.parse(data))

    def rebuild(self, data: bytes) -> Template:
        """A template stored under another bundle, remade for the networks that this one shares."""
        old = Template.parse(data)
        if old.bundle == self.bundle.id:
            return old
        shared = (part for part in old.networks.values() if part.embedder in self.networks)
        parts = {part.embedder: self.part(part.embedder, *part.split()) for part in shared}
        if old.offered and old.embedder not in self.networks:
            with suppress(BundleError, ValueError, KeyError):  # A door may have sent anything.
                offered = Template.parse(old.offered)
                parts[offered.embedder] = self.part(offered.embedder, offered.split()[0])
        if not parts:
            raise BundleError("this bundle has another embedder", "people must enrol again for it")
        return self.assemble(parts, old)

    def restore_sample(self, data: bytes) -> Sample:
        """The inverse of `Sample.to_bytes`, under a bundle with the same main network."""
        packed = PackedSample.parse(data)
        vectors = packed.others | {self.head.embedder: packed.data}
        features = {
            name: network.feature_of(np.frombuffer(vectors[name], "<f4"))
            for name, network in self.networks.items()
            if name in vectors
        }
        pose = packed.box, packed.yaw, packed.pitch
        return Sample(features, packed.live_probability, lambda: packed.quality, *pose)

    def part(self, embedder: str, enrolled: Floats, learnt: Floats | None = None) -> Template:
        """One network's part of a template, made from its vectors."""
        enrolled, model = _evenly_spaced(enrolled), self.networks[embedder].model
        vectors = as_stored(enrolled if learnt is None else np.concatenate([enrolled, learnt]))
        count = len(enrolled)
        adapted = as_stored(model(vectors)) if len(vectors) > count else None
        fixed = as_stored(model(vectors[:count]))
        return Template(self.bundle.id, embedder, count, vectors, fixed, adapted)

    def assemble(self, parts: Mapping[str, Template], before: Template | None = None) -> Template:
        """The template of these parts, by embedder, and of what `before` has towards others."""
        template = Template.of(parts[name] for name in self.networks if name in parts)
        if before is None:
            return template
        pending = {name: each for name, each in before.pending.items() if name not in parts}
        offered = b"" if self.bundle.embedder in parts else before.offered
        return replace(template, pending=pending, offered=offered)

    def _fit_to_learn(self, template: Template, samples: Sequence[Sample]) -> list[Sample]:
        """Those fit to enrol, if all are live and the template's deciding network accepts them."""
        checked = samples and all(each.live_probability is not None for each in samples)
        if checked and self.bundle.liveness and self.match(samples, replace(template, others=())):
            return [sample for sample in samples if sample.quality.enrolment_refusal() is None]
        return []

    def _quick(self, template: Template, sample: Sample) -> list[Template]:
        others = (part for part in self._own(template).others if part.embedder in sample.features)
        return [part for part in others if self.networks[part.embedder].entry.quick]

    def _settle(self, sample: Sample, template: Template) -> tuple[float, str]:
        """A quick network's score if it is clear, or else the deciding one's, and its embedder."""
        for part in *self._quick(template, sample), template:
            models = [each for each in (part.model, part.adapted_model) if each is not None]
            scores = self.networks[part.embedder].scores([sample], stack(models))[0].tolist()
            if (score := min(scores[-1], scores[0] + self._leeway)) >= self.quick_threshold:
                break
        return score, part.embedder

    def _own(self, template: Template) -> Template:
        if template.bundle != self.bundle.id:
            raise BundleError("this template was made under another bundle", "rebuild it first")
        return template

    def _vetted(self, samples: Sequence[Sample], labels: Sequence[str] | None) -> dict[str, Floats]:
        """Each network's vectors of the samples fit to enrol, which must show one person."""
        labels = labels or [f"sample {number}" for number in range(1, len(samples) + 1)]
        fit = fit_to_enrol(samples, labels)
        samples, labels = [samples[index] for index in fit], [labels[index] for index in fit]
        threshold = self.bundle.calibration.same_person_threshold
        require_one_person(samples, labels, self.head.rule, threshold)
        return {
            name: np.stack([sample.features[name].vector for sample in samples])
            for name in self.networks
            if all(name in sample.features for sample in samples)
        }


def _mean(samples: Sequence[Sample], embedder: str) -> Floats:
    """(1, d): one network's vector for a whole attempt."""
    mean: Floats = np.mean([each.features[embedder].vector for each in samples], 0, keepdims=True)
    return mean


def _evenly_spaced(vectors: Floats) -> Floats:
    """As many of them as a template enrols, evenly spaced."""
    rows = np.linspace(0, len(vectors) - 1, min(MAX_ENROLLED_SAMPLES, len(vectors)))
    return vectors.take(rows.round().astype(int), axis=0)
