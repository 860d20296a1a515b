"""Commands from a hub to one door: signed, used once, and good for seconds.

    hub                                       door
    Hello(request)                      ->    notes a random nonce, and its monotonic time
                                        <-    Challenge(request, nonce)
    Command(nonce, seconds, action)     ->    spends the nonce, and acts if within `seconds` of it
                                        <-    Answer(request, state or refusal)

The hub signs one command for each request, and `seconds` is what it then has left. The nonce is
older than that, so the door's deadline falls before the hub's, and no wall clock is involved.
Nonces are kept only in memory, so a restart voids every command made before it.

All four are sealed under the door's own key, and none is retained. The door's messages share its
report topic, so that a broker needs no more rules, and begin with `MARK`.
"""

from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct

from facegate.access.commands import Name
from facegate.daemon.ipc.answers import Answer as Answer
from facegate.fleet.protocol.channel import Channel, Rejected, decode, seal, unseal
from facegate.fleet.protocol.messages import Publication, report_topic

COMMAND_SECONDS = 5.0
MARK = b"C"
MAX_COMMAND_BYTES = 8192
MAX_ANSWER_BYTES = 256 * 1024
PICTURE_SIDE = 480  # Pixels. At this size, even a JPEG of noise fits in an answer.

_DOWN, _UP = "Command", "Answer"  # Labels for sealing. Neither direction opens as the other.


class _Tagged(Struct, frozen=True, tag=True):
    """A message whose tag, which is its class's name unless given, is part of the protocol."""


class Hello(_Tagged, frozen=True):
    request: bytes


class NonceChallenge(_Tagged, frozen=True, tag="Challenge"):
    request: bytes
    nonce: bytes


class HubCommand(Struct, frozen=True):
    """A command from a hub to one door.

    `action` is one of `access.commands`, encoded, so that a door can refuse a kind that it does not
    know.
    """

    request: bytes
    nonce: bytes
    seconds: float
    actor: Name
    action: bytes


class Signed(_Tagged, frozen=True):
    command: bytes
    signature: bytes

    @classmethod
    def of(
        cls, command: HubCommand, door: str, channel: Channel, key: Ed25519PrivateKey
    ) -> "Signed":
        body = msgspec.msgpack.encode(command)
        return cls(body, key.sign(_signed_bytes(door, channel, body)))

    def verified(self, door: str, channel: Channel) -> HubCommand:
        signer = Ed25519PublicKey.from_public_bytes(channel.signer)
        try:
            signer.verify(self.signature, _signed_bytes(door, channel, self.command))
        except InvalidSignature:
            raise Rejected("it is not signed by this door's hub, for this door") from None
        return decode(self.command, HubCommand)


T = TypeVar("T")


def command_topic(door: str) -> str:
    return f"down/{door}/command"


def to_door(door: str, channel: Channel, message: Hello | Signed) -> Publication:
    sealed = seal(channel.key, msgspec.msgpack.encode(message), _DOWN)
    return Publication(command_topic(door), MARK + sealed)


def to_hub(door: str, channel: Channel, message: NonceChallenge | Answer) -> Publication:
    sealed = seal(channel.key, msgspec.msgpack.encode(message), _UP)
    return Publication(report_topic(door), MARK + sealed)


def from_hub(channel: Channel, payload: bytes) -> Hello | Signed:
    return _open(channel, payload, _DOWN, Hello | Signed)  # type: ignore[arg-type]


def from_door(channel: Channel, payload: bytes) -> NonceChallenge | Answer:
    return _open(channel, payload, _UP, NonceChallenge | Answer)  # type: ignore[arg-type]


def _open(channel: Channel, payload: bytes, label: str, kind: type[T]) -> T:
    return decode(unseal(channel.key, payload.removeprefix(MARK), label), kind)


def _signed_bytes(door: str, channel: Channel, body: bytes) -> bytes:
    return b"facegate command" + channel.exchange + door.encode() + body
