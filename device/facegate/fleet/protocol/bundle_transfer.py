"""The settings that all doors share, and the transfer of the bundle in pieces."""

import hashlib
import hmac
import io
import logging
from collections.abc import Iterable, Iterator

import msgspec

from facegate.errors import BundleError
from facegate.fleet.protocol.channel import seal, unseal
from facegate.fleet.protocol.messages import (
    PAGE_BYTES,
    BundleRef,
    Publication,
    SharedSettings,
    piece_topic,
)
from facegate.fleet.protocol.stored import HubState
from facegate.records import Roster

log = logging.getLogger(__name__)


def shared_settings(roster: Roster, state: HubState, bundle: BundleRef | None) -> SharedSettings:
    settings, schedules = roster.site.settings, tuple(roster.schedules.all())
    return SharedSettings(
        state.pin_key,
        schedules,
        settings.template_days,
        settings.log_days,
        bundle,
        settings.pictures,
        settings.picture_days,
        settings.picture_megabytes,
    )


def settings_digest(roster: Roster, state: HubState) -> bytes:
    """Changes with the `SharedSettings`, and is made without reading the bundle."""
    shared = shared_settings(roster, state, None), roster.bundles.current_id
    return hashlib.sha256(msgspec.msgpack.encode(shared)).digest()


def current_bundle_ref(roster: Roster, state: HubState) -> BundleRef | None:
    """The bundle to send, or None if it is unreadable, which must not hold up removals."""
    try:
        bundle = roster.bundles.current()
    except BundleError as error:
        log.warning(
            "No bundle can be sent until this is mended and the service restarted: %s", error
        )
        return None
    key = hmac.digest(state.signing_key, f"bundle {bundle.id}".encode(), "sha256")
    return BundleRef(bundle.id, key, -(-len(bundle.data) // PAGE_BYTES))


def pieces(roster: Roster, bundle_ref: BundleRef) -> Iterator[Publication]:
    bundle = roster.bundles.current()
    if bundle.id == bundle_ref.id:  # Or it has just been replaced, and its successor will be sent.
        stream = io.BytesIO(bundle.data)
        for topic in map(piece_topic, range(bundle_ref.pieces)):
            yield Publication(topic, seal(bundle_ref.key, stream.read(PAGE_BYTES), topic))


def delete_pieces(numbers: Iterable[int]) -> Iterator[Publication]:
    return (Publication(piece_topic(number), b"") for number in numbers)


class Download:
    """The pieces of one bundle that a door has so far."""

    def __init__(self, bundle_ref: BundleRef) -> None:
        self.bundle_ref = bundle_ref
        self._topics = [piece_topic(number) for number in range(bundle_ref.pieces)]
        self._pieces: dict[str, bytes] = {}

    def __len__(self) -> int:
        return len(self._pieces)

    @property
    def missing(self) -> list[str]:
        return [topic for topic in self._topics if topic not in self._pieces]

    def add(self, message: Publication) -> None:
        if message.payload and message.topic in self._topics:
            self._pieces[message.topic] = unseal(
                self.bundle_ref.key, message.payload, message.topic
            )

    def whole(self) -> bytes:
        return b"".join(self._pieces[topic] for topic in self._topics)
