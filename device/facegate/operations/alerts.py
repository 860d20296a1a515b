"""Adding, testing, listing and removing the destinations of alerts."""

from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from facegate import site_time
from facegate.alerts import AlertError, messages, notification, service, webhook
from facegate.alerts.destinations import DeliveryProgress, Destination, DestinationStore
from facegate.formats.fields import Option, Text
from facegate.formats.moments import local_time
from facegate.operations.operation import operation
from facegate.operations.roles import OWNER
from facegate.records import Roster
from facegate.records.person import clean_name, new_id

_MAX_DESTINATIONS = 20
_MAX_URL = 2000
_MAX_COUNTED = 1000


class DestinationStatus(Struct, frozen=True):
    """A destination without its secrets."""

    name: str
    service: str  # "webhook", or the scheme of its Apprise URL.
    names: bool
    waiting: int  # Counted up to 1,000.
    last_sent: float | None
    problem: str | None


class AlertStatus(Struct, frozen=True):
    running: bool  # Whether the service that sends them is.
    destinations: list[DestinationStatus]


class DestinationSecret(Struct):
    """The secret that signs a webhook, which is not shown again. Null for an Apprise URL."""

    secret: str | None


def status(roster: Roster) -> AlertStatus:
    store, found = DestinationStore(roster), []
    for each in store.all():
        progress = store.progress(each)
        waiting = sum(1 for _ in islice(messages.waiting(roster, progress), _MAX_COUNTED))
        kind = each.url.partition(":")[0].lower() if each.kind == "apprise" else each.kind
        last = progress.sent[-1] if progress.sent else None
        found.append(
            DestinationStatus(each.name, kind, each.names, waiting, last, progress.problem)
        )
    return AlertStatus(service.running(roster.state), found)


@operation("alerts.add", OWNER, locked=False)
def add(
    roster: Roster,
    name: Text,
    url: Annotated[
        str, Meta(min_length=1, max_length=_MAX_URL), Option(metavar="URL", secret=True)
    ],
    *,
    signed: Annotated[
        bool, Option("a signed webhook, and not an Apprise URL", flag="--webhook")
    ] = False,
    names: Annotated[bool, Option("let its alerts name people")] = False,
    actor: str,
) -> DestinationSecret:
    """Send alerts to a destination from now on.

    It is an Apprise URL or, if `signed`, a webhook's. Alerts name people only with `names`.
    """
    name, url = clean_name(name), url.strip()
    if "://" in name:
        raise AlertError("that name looks like a URL, and names are logged", "use a word or two")
    if len(url) > _MAX_URL or not url.isprintable():
        raise AlertError(f"a URL is one line of at most {_MAX_URL:,} characters", "correct it")
    if signed:
        webhook.check(url, names=names)
    else:
        notification.check(url)
    secret, store = webhook.new_secret() if signed else "", DestinationStore(roster)
    destination = Destination(
        new_id(), name, "webhook" if signed else "apprise", url, names, site_time.now(), secret
    )
    with roster.vault.transaction():
        if store.find(name):
            raise AlertError(f"there is a destination called {name!r}", "remove it first")
        if len(store.all()) >= _MAX_DESTINATIONS:
            raise AlertError(f"there are {_MAX_DESTINATIONS} destinations", "remove one first")
        store.put(destination)
        ends = [DeliveryProgress(e.sequence, e.time) for e in roster.vault.log.page(limit=1)]
        store.save_progress(
            destination.id, ends[0] if ends else DeliveryProgress(0, destination.added)
        )
        roster.vault.audit("alerts_added", actor=actor, destination=name, names=names)
    return DestinationSecret(secret or None)


@operation("alerts.remove", OWNER, says="Removed.")
def remove(roster: Roster, name: str, *, actor: str) -> None:
    """Stop sending alerts to a destination."""
    store = DestinationStore(roster)
    store.remove(destination := store.named(name))
    roster.vault.audit("alerts_removed", actor=actor, destination=destination.name)


@operation("alerts.test", OWNER, says="Sent a test message.", locked=False)
def send_test(roster: Roster, name: str, *, actor: str) -> None:
    """Send a test message now."""
    destination = DestinationStore(roster).named(name)
    roster.vault.audit("alerts_tested", actor=actor, destination=destination.name)
    when, here = local_time(site_time.now()), messages.own_name(roster)
    service.send(destination, [messages.Alert(new_id(), when, "test", here, None, None, "A test")])
