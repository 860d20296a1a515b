"""A self-signed certificate, for a site that has none of its own."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from facegate.certificates import common_name, for_server, host_name, private_pem
from facegate.files import write_atomic

_FILE = "console-tls.pem"
_LIFE = timedelta(days=820)  # Apple's devices refuse more than 825.
_RENEW_WITHIN = timedelta(days=30)


def own_certificate(state: Path, hosts: Iterable[str]) -> Path:
    """A file with a key and its certificate. It is kept while it is valid for these hosts."""
    path, now = state / _FILE, datetime.now(UTC)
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
    """As a browser shows it."""
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()
