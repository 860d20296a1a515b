"""Wording that every interface shares."""


def count(number: int, one: str, many: str | None = None) -> str:
    """A number with its noun, such as `1 entry` or `2,000 entries`."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
