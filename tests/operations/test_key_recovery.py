from facegate.signing import site_key
from tests.support.command import Facegate

PASSPHRASE = "correct horse battery"


def test_the_signing_key_comes_back_from_its_recovery_file(state, tmp_path):
    facegate, (old, new, other, saved) = Facegate(state), (tmp_path / n for n in "abcd")
    assert "no signing key" in facegate.refused(
        "key", "save-recovery", saved, "--key", old, stdin=PASSPHRASE
    )
    secret = site_key(old).private_bytes_raw()
    facegate.ok("key", "save-recovery", saved, "--key", old, stdin=PASSPHRASE)
    assert secret not in saved.read_bytes()
    facegate.ok("key", "recover", saved, "--key", new, stdin=PASSPHRASE)
    assert site_key(new).private_bytes_raw() == secret
    site_key(other)
    assert "another signing key" in facegate.refused(
        "key", "recover", saved, "--key", other, stdin=PASSPHRASE
    )
