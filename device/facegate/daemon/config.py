"""The settings in door.toml."""

import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import asdict, replace

from facegate.access.rules import Mode, Rules
from facegate.formats.toml_io import read_toml
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import Input
from facegate.hardware.settings import (
    CameraSettings,
    FeedbackSettings,
    InputSettings,
    OsdpSettings,
    PanelSettings,
    ReaderSettings,
    RelaySettings,
    SpeakerSettings,
    UsbReaderSettings,
    check_wiring,
)
from facegate.matching.calibration import DEFAULT_RATE
from facegate.records.door.bundle_needs import BundleNeeds

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle

INSTALLED_CONFIG = Path("/etc/facegate/door.toml")


class FaceSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    false_accept_rate: Annotated[float, Meta(ge=1e-9, le=0.1)] | Literal["auto"] = "auto"
    liveness: bool = True
    learn: bool = True
    threads: Annotated[int, Meta(ge=1, le=8)] | Literal["auto"] = "auto"

    @property
    def rate(self) -> float | None:
        """The false-accept rate, or None to leave it to the bundle."""
        return None if self.false_accept_rate == "auto" else self.false_accept_rate

    def check(self, bundle: "Bundle") -> None:
        """Refuse a bundle that is weaker than these settings ask for."""
        BundleNeeds(self.liveness, self.rate or DEFAULT_RATE).check(bundle)


class TrialSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[trial]` table. "shadow" records too, but drives no relay and vouches for nobody."""

    mode: Literal["record", "shadow"] | None = None
    feature_days: Annotated[float, Meta(gt=0, le=365)] = 30


class HubSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the hub may do to this door, beyond locking it, locking it down and releasing it."""

    unlock: bool = False
    hold_open: bool = False
    camera: bool = False


class DoorConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All of door.toml. With no relay and no readers, as by default, the door is a kiosk."""

    name: Annotated[str, Meta(min_length=1, max_length=100)] = field(
        default_factory=socket.gethostname
    )
    rules: Rules = Rules()
    face: FaceSettings = FaceSettings()
    camera: CameraSettings = CameraSettings()
    relay: RelaySettings | None = None
    inputs: InputSettings = InputSettings()
    feedback: FeedbackSettings = FeedbackSettings()
    speaker: SpeakerSettings | None = None
    panel: PanelSettings | None = None
    readers: Annotated[tuple[ReaderSettings, ...], Meta(max_length=8)] = ()
    trial: TrialSettings = TrialSettings()
    hub: HubSettings = HubSettings()

    @property
    def hub_allowed(self) -> tuple[str, ...]:
        return tuple(key for key, allowed in asdict(self.hub).items() if allowed)

    @property
    def shadow(self) -> bool:
        return self.trial.mode == "shadow"

    @property
    def may_unlock(self) -> bool:
        """Whether the lock is ours to drive. In shadow, or in front of a panel, it is not."""
        return not self.shadow and self.panel is None

    def face_settings(self, bundle: "Bundle") -> FaceSettings:
        """[face] as written or, in shadow, lowered to what this bundle can do."""
        if not self.shadow:
            return self.face
        rate = max(self.face.rate or bundle.default_rate, bundle.calibration.best_rate)
        liveness = self.face.liveness and bundle.liveness
        return replace(self.face, false_accept_rate=rate, liveness=liveness)

    def check(self, bundle: "Bundle") -> None:
        """Refuse a bundle that is too weak for this door."""
        self.face_settings(bundle).check(bundle)

    @property
    def bundle_needs(self) -> BundleNeeds | None:
        """What a new bundle must meet. In shadow, any will do."""
        face, alone = self.face, self.rules.mode is Mode.FACE
        return None if self.shadow else BundleNeeds(face.liveness, face.rate or DEFAULT_RATE, alone)

    def in_trial(self, mode: Literal["record", "shadow"] | None) -> "DoorConfig":
        """These settings in a trial. Shadow has no relay or panel, and needs no reader."""
        config = replace(self, trial=replace(self.trial, mode=mode))
        if not config.shadow:
            return config
        rules = self.rules if self.readers else replace(self.rules, mode=Mode.FACE)
        rules = replace(rules, open_hours=None, courier_codes=False)
        return replace(config, relay=None, panel=None, rules=rules)


def load_config(path: Path | None = None) -> DoorConfig:
    """Read a door.toml: by default the installed door's, or else the default settings."""
    if path is None:
        if not INSTALLED_CONFIG.exists():
            return DoorConfig()
        path = INSTALLED_CONFIG
    config = read_toml(path, DoorConfig)
    try:
        check_parts(config)
    except HardwareError as error:
        raise HardwareError(f"{path}: {error.cause}", error.remedy) from None
    return _resolve_paths(config.in_trial(config.trial.mode), path.absolute().parent)


def check_parts(config: DoorConfig) -> None:
    """Refuse parts that cannot work together."""
    check_wiring(config.relay, config.inputs, config.feedback, config.readers)
    devices = [each.device for each in config.readers if isinstance(each, UsbReaderSettings)]
    if len(set(devices)) < len(devices):
        raise HardwareError("one USB device is named twice", "make it a card reader or a keypad")
    if config.panel:
        _check_panel(config, config.panel)


def _check_panel(config: DoorConfig, panel: PanelSettings) -> None:
    """Refuse settings under which the panel would get no card, or would share the lock."""
    if config.relay or config.inputs.lines.keys() - {Input.TAMPER, Input.DOORBELL}:
        raise HardwareError(
            "with [panel], the lock, exit button, door contact and fire input are the panel's",
            "delete [relay], and all but `tamper` and `doorbell` from [inputs]",
        )
    if config.rules.mode not in (Mode.CARD_FACE, Mode.CARD_PIN_FACE):
        raise HardwareError(
            f'mode "{config.rules.mode}" may have no card to pass to the panel',
            'use "card+face" or "card+pin+face"',
        )
    if config.rules.open_hours:
        raise HardwareError(
            "with [panel], opening hours are the panel's", "delete `open_hours`, and set them there"
        )
    if config.rules.courier_codes:
        raise HardwareError(
            "a courier's code has no card to pass to the panel", "delete `courier_codes`"
        )
    for reader in config.readers:
        if isinstance(reader, UsbReaderSettings) and reader.types != "keys":
            raise HardwareError(
                "a USB reader types a number, and the panel needs the card's bits",
                "use a Wiegand or OSDP reader",
            )
        if isinstance(reader, OsdpSettings) and reader.port == panel.port:
            raise HardwareError(
                f"{panel.port} is both a reader's port and the panel's", "give each its own adapter"
            )


def _resolve_paths(config: DoorConfig, folder: Path) -> DoorConfig:
    def resolved(path: str) -> str:
        return str(folder / Path(path).expanduser())

    camera, speaker = config.camera, config.speaker
    if camera.source not in ("auto", "picamera", "usb"):
        camera = replace(camera, source=resolved(camera.source))
    if speaker and speaker.recordings:
        speaker = replace(speaker, recordings=resolved(speaker.recordings))
    return replace(config, camera=camera, speaker=speaker)
