"""Events as lines for people to read."""

from facegate.daemon.ipc.control_messages import Event


def describe(event: Event, who: str | None) -> str:
    """`who` is what to call the event's person."""
    facts = [who, event.reason, None if event.actor == "door" else f"by {event.actor}"]
    facts += [
        str(value) if key == "problem" else f"{key} {value}"
        for key, value in event.detail.items()
        if value is not None
        and key != "card"  # These lines go to the journal, which is not sealed.
    ]
    return f"{event.event:<13} {', '.join(filter(None, facts))}".rstrip()
