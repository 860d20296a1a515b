"""TLS certificates: the console's self-signed one, and the parts that the broker's shares."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from facegate.files import write_atomic

OWN_FILE = "console-tls.pem"
_LIFE = timedelta(days=820)  # Apple's devices refuse more than 825.
_RENEW_WITHIN = timedelta(days=30)


def own_certificate(state: Path, hosts: Iterable[str]) -> Path:
    """The console's file of a key and its certificate, which is kept while it fits these hosts."""
    path, now = state / OWN_FILE, datetime.now(UTC)
    names = x509.SubjectAlternativeName([host_name(host) for host in sorted(set(hosts))])
    if path.exists():
        kept = x509.load_pem_x509_certificate(path.read_bytes())
        same = kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value == names
        if same and now < kept.not_valid_after_utc - _RENEW_WITHIN:
            return path
    key = ec.generate_private_key(ec.SECP256R1())
    subject = common_name("facegate console")
    builder = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFE)
    )
    certificate = for_server(builder, names).sign(key, hashes.SHA256())
    write_atomic(path, certificate.public_bytes(serialization.Encoding.PEM) + private_pem(key))
    return path


def fingerprint(path: Path) -> str:
    """A certificate's SHA-256 fingerprint, as a browser shows it."""
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def common_name(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def for_server(
    builder: x509.CertificateBuilder, names: x509.SubjectAlternativeName
) -> x509.CertificateBuilder:
    """Make it the certificate of a server with these names, which can issue no others."""
    return (
        builder.add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(names, critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    )


def private_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    """The key, unencrypted."""
    form, clear = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, form, clear)
