"""Damage to stored records, as a failing SD card does it."""

from tests.support.state import sql


def flip(state, space, name, bits=0b100):
    """Flip these bits of one byte. More than one is beyond correction."""
    where = "WHERE space = ? AND name = ?", space, name
    [(sealed,)] = sql(state / "people.db", f"SELECT sealed FROM records {where[0]}", *where[1:])
    damaged = sealed[:20] + bytes([sealed[20] ^ bits]) + sealed[21:]
    sql(state / "people.db", f"UPDATE records SET sealed = ? {where[0]}", damaged, *where[1:])
