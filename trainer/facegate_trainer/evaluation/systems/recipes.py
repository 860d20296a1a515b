"""Bundles, recipes and the papers' baselines, as systems to evaluate."""

from dataclasses import replace
from pathlib import Path

from facegate.matching.bundle import Bundle, Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.calibration import Calibration, one_in
from facegate.matching.head import Head
from facegate_trainer.evaluation.systems.baselines import BASELINES, FRONT_END, BaselineHead
from facegate_trainer.evaluation.systems.system import FLOAT, INT8, Matcher, System, TrainingFaces
from facegate_trainer.learning.head import train
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.networks.representation import pack_representation
from facegate_trainer.networks.sources import EMBEDDERS, default_network
from facegate_trainer.recipe import KernelSettings, MeanL1Settings, Recipe, load_recipe, suited


def load_system(name_or_file: str, models: Path, network: str | None = None) -> System:
    if (name := name_or_file.lower()) in BASELINES:
        return _baseline(name, models)
    return from_recipe(load_recipe(name_or_file, BASELINES), models, network)


def from_bundle(path: Path) -> System:
    bundle = Bundle.read(path)
    design = bundle.manifest.design
    return System(
        name=path.name,
        step=design.representation,
        networks={INT8: dict(bundle.parts)},
        fit=lambda _: {INT8: Head(design, BundleParts(bundle.parts))},
        bundle=bundle,
        network=_network_of(design.representation),
        threshold=_calibrated(bundle.calibration, bundle.manifest.notes.get("network")),
        caution=(
            f"Its threshold was set on {bundle.calibration.source}. If those people, or any that "
            "it was trained on, are in this evaluation, the results flatter it."
        ),
    )


def from_recipe(recipe: Recipe, models: Path, network: str | None = None) -> System:
    network = network or default_network()
    recipe = suited(recipe, network)
    form = pack_representation(recipe, models, WorldFile.shipped(network))

    def fit(faces: TrainingFaces) -> dict[str, Matcher]:
        if recipe.people == "synthetic":
            trained = train(recipe, form.step, WorldFile.shipped(network).world)
        else:
            trained = train(recipe, form.step, faces.training(), faces.impostors())
        return {
            INT8: Head(trained.design, BundleParts(form.int8 | trained.int8)),
            FLOAT: Head(trained.design, BundleParts(form.float32 | trained.float32)),
        }

    system = System(
        recipe.name,
        form.step,
        {INT8: form.int8, FLOAT: form.float32},
        fit,
        network=_network_of(form.step),
    )
    if recipe.people == "synthetic":
        shipped = WorldFile.shipped(network).findings
        system = replace(
            system,
            threshold=_calibrated(shipped.calibration, network)
            if recipe == shipped.recipe
            else None,
            caution=(
                "The shipped world model and its threshold come from LFW and MUCT. On those "
                "people, the results flatter it."
            ),
        )
    match recipe.rule:
        case KernelSettings():
            return replace(system, threshold=("eq. 12, where k is 0.5", 0.0))
        case MeanL1Settings(per_client=True):
            return replace(system, threshold=("each client's stepped search at enrolment", 0.0))
        case MeanL1Settings(steps=steps):
            return replace(system, steps=steps)
    return system


def _baseline(name: str, models: Path) -> System:
    recipe = load_recipe(FRONT_END)
    step = pack_representation(recipe, models).step

    def fit(faces: TrainingFaces) -> dict[str, Matcher]:
        return {FLOAT: BaselineHead(BASELINES[name], step, recipe.projection, faces.training())}

    return System(name, step, {FLOAT: {}}, fit, network=_network_of(step))


def _network_of(representation: Step) -> str:
    if (weights := representation.options.get("weights")) is None:
        return "none: it works on pixels"
    ours = {source.sha256: name for name, source in EMBEDDERS.items()}
    return ours.get(weights, f"its builder's own ({weights[:12]})")


def _calibrated(calibration: Calibration, network: str | None) -> tuple[str, float]:
    """The threshold that a `Verifier` takes by default."""
    rate = calibration.default_rate(network)
    return f"its calibration at {one_in(rate)} false accepts", calibration.threshold(rate)
