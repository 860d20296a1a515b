"""The networks that find a face and check that it is live, ready for a bundle."""

from pathlib import Path

from facegate_trainer.networks import minifasnet
from facegate_trainer.networks.sources import DETECTOR, LIVENESS, MESH, ModelError
from facegate_trainer.packing import Packed, pack_network, ripples


def pack_finder(models: Path) -> Packed:
    detector = pack_network("detector", DETECTOR.read(models), ripples(-1, 1))
    return detector | pack_network("mesh", MESH.read(models), ripples(0, 1))


def pack_spoof_check(models: Path) -> Packed:
    try:
        weights = LIVENESS.read(models)
    except ModelError as error:
        raise ModelError(
            f"the spoof check's weights are needed. {error}\n"
            "For a trial in which a photograph will open the door, build with --no-liveness"
        ) from None
    return pack_network("liveness", minifasnet.rebuild(weights), ripples(0, 255))
