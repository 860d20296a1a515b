"""Signed statements that a person was here: standard JWTs, which anyone can verify offline."""

import secrets
import time
from typing import Any, Literal

import jwt
import msgspec
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from facegate.operations.kiosk_users import own_name
from facegate.records import Roster
from facegate.records.credentials import assertion_key
from facegate.records.person import Person
from facegate.signing import fingerprint

ALGORITHM = "ES256"  # Every JWT library has it.
LIFE_SECONDS = 60


class AssertionClaims(msgspec.Struct):
    """What an assertion says.

    `sub` is the person's permanent ID, and `aud` the name of the application that asked.
    `liveness` is false if the door runs with its spoof check off.
    """

    iss: Literal["facegate"]
    sub: str
    name: str
    aud: str
    nonce: str
    iat: int
    exp: int
    jti: str
    amr: list[Literal["face"]]
    liveness: bool


class AssertionSigner:
    """Signs the assertions that kiosk applications receive."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster

    def sign(self, person: Person, *, audience: str, nonce: str, liveness: bool) -> str:
        now, key = int(time.time()), self._key()
        claims = AssertionClaims(
            iss="facegate",
            sub=person.id,
            name=own_name(person),
            aud=audience,
            nonce=nonce,
            iat=now,
            exp=now + LIFE_SECONDS,
            jti=secrets.token_urlsafe(16),
            amr=["face"],
            liveness=liveness,
        )
        signer = jwt.Key.load(key, ALGORITHM)
        return jwt.encode(msgspec.to_builtins(claims), signer, headers={"kid": _key_id(key)})

    def public_pem(self) -> str:
        return _public_pem(self._key()).decode()

    def public_jwks(self) -> dict[str, Any]:
        key = self._key()
        public = ECAlgorithm.to_jwk(key.public_key(), as_dict=True)
        return {"keys": [public | {"kid": _key_id(key), "alg": ALGORITHM, "use": "sig"}]}

    def _key(self) -> ec.EllipticCurvePrivateKey:
        key = serialization.load_der_private_key(assertion_key(self._roster, _new_key), None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return key


def _new_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _public_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )


def _key_id(key: ec.EllipticCurvePrivateKey) -> str:
    return fingerprint(_public_pem(key))
