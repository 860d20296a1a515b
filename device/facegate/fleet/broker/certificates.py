"""The site's own certificate authority, and the broker's certificate from it."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from facegate.certificates import common_name, for_server, host_name, private_pem
from facegate.files import write_atomic
from facegate.fleet import FleetError

# A Pi that starts with no battery clock must still be able to hear of a lockdown.
_START = datetime(1970, 1, 1, tzinfo=UTC)
_LIFE = timedelta(days=7300)
_PEM = serialization.Encoding.PEM
_KEY_USES = (
    *("digital_signature", "content_commitment", "key_encipherment", "data_encipherment"),
    *("key_agreement", "key_cert_sign", "crl_sign", "encipher_only", "decipher_only"),
)


def write_certificates(folder: Path, host: str) -> None:
    """Make what is missing. The broker's certificate gains `host`, and keeps its other names."""
    try:
        authority = _authority(folder)
        names, path = [], folder / "broker.crt"
        if path.exists():
            kept = x509.load_pem_x509_certificate(path.read_bytes())
            names = list(kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
            whole = kept.issuer == authority.subject and (folder / "broker.key").exists()
            if whole and host_name(host) in names:
                return
        _issue(folder, authority, list(dict.fromkeys([*names, host_name(host)])))
    except (ValueError, TypeError, x509.ExtensionNotFound):
        raise FleetError(
            f"a certificate or key in {folder} is damaged, or is not facegate's",
            "put back a copy, or name an empty folder",
        ) from None


def _authority(folder: Path) -> x509.Certificate:
    path = folder / "ca.crt"
    if not path.exists():
        key = _key(folder / "ca.key", create=True)
        identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        name = common_name(f"facegate CA {identifier.digest[:4].hex()}")
        usage = x509.KeyUsage(**{use: use == "key_cert_sign" for use in _KEY_USES})
        certificate = (
            _builder(name, name, key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
            .sign(key, hashes.SHA256())
        )
        write_atomic(path, certificate.public_bytes(_PEM), 0o644)
    return x509.load_pem_x509_certificate(path.read_bytes())


def _issue(folder: Path, authority: x509.Certificate, names: list[x509.GeneralName]) -> None:
    signer = _key(folder / "ca.key", create=False)
    key = _key(folder / "broker.key", create=True)
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    builder = _builder(authority.subject, common_name("facegate broker"), key)
    certificate = (
        for_server(builder, x509.SubjectAlternativeName(names))
        .add_extension(issuer, critical=False)
        .sign(signer, hashes.SHA256())
    )
    write_atomic(folder / "broker.crt", certificate.public_bytes(_PEM), 0o644)


def _builder(
    issuer: x509.Name, subject: x509.Name, key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    public = key.public_key()
    return (
        x509.CertificateBuilder(issuer, subject, public, x509.random_serial_number())
        .not_valid_before(_START)
        .not_valid_after(datetime.now(UTC) + _LIFE)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
    )


def _key(path: Path, *, create: bool) -> ec.EllipticCurvePrivateKey:
    if not path.exists():
        if not create:
            raise FleetError(f"a new certificate needs {path}", "put it back for this run")
        write_atomic(path, private_pem(ec.generate_private_key(ec.SECP256R1())))
    key = serialization.load_pem_private_key(path.read_bytes(), None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise TypeError(path)
    return key
