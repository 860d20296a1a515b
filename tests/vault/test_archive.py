import pytest

from facegate.vault import TamperError, VaultError
from facegate.vault.archive import ArchiveKind, read_archive, write_archive

KIND = ArchiveKind(b"FGSAMPLE", "sample")
PASSPHRASE = "correct horse battery"


def test_an_archive_cut_between_pieces_or_reordered_is_refused(tmp_path):
    path = tmp_path / "archive"
    write_archive(path, KIND, PASSPHRASE, [b"one", b"two"])
    assert list(read_archive(path, KIND, PASSPHRASE)) == [b"one", b"two"]
    whole = path.read_bytes()
    header, one, two, end = whole[:26], whole[26:61], whole[61:96], whole[96:]
    for damaged in (header + one + two, header + two + one + end):
        path.write_bytes(damaged)
        with pytest.raises(TamperError):
            list(read_archive(path, KIND, PASSPHRASE))
    path.write_bytes(whole[:9] + b"\2" + whole[10:])
    with pytest.raises(VaultError, match="newer facegate"):
        list(read_archive(path, KIND, PASSPHRASE))


def test_an_archive_needs_a_long_passphrase_and_overwrites_no_other_file(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(VaultError, match="at least 12"):
        write_archive(path, KIND, "short", [])
    with pytest.raises(VaultError, match="another name"):
        write_archive(path, KIND, PASSPHRASE, [])
    assert path.read_text() == "mine"
