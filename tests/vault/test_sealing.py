import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.vault import TamperError
from facegate.vault.sealing import Sealer, new_key


@given(st.binary(max_size=40), st.data())
def test_any_changed_bit_breaks_the_seal(plain, data):
    sealer = Sealer(new_key())
    sealed = bytearray(sealer.seal(plain, "note"))
    assert sealer.unseal(bytes(sealed), "note") == plain
    sealed[data.draw(st.integers(0, len(sealed) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(TamperError):
        sealer.unseal(bytes(sealed), "note")
