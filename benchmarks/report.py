"""Prints results as Markdown, ready for docs/research/performance.md."""


def table(header, rows):
    print()
    for row in header, ["---"] * len(header), *rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def against(value, target, *, most=False):
    """Words for a target that `value` must reach or, with `most`, must not exceed."""
    return f"{target:g}: {'met' if (value <= target if most else value >= target) else 'MISSED'}"
