"""Adding, testing, listing and removing the destinations of alerts."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from facegate import site_time
from facegate.alerts import AlertError, delivery, messages, notification, service, webhook
from facegate.alerts.destinations import ALL, DeliveryProgress, Destination, DestinationStore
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
    waiting: int  # Alerts and events, counted up to 1,000.
    last_sent: float | None
    problem: str | None
    events: tuple[str, ...]


class AlertStatus(Struct, frozen=True):
    running: bool  # Whether the service that sends them is.
    destinations: list[DestinationStatus]


class DestinationSecret(Struct):
    """The secret that signs a webhook, which is not shown again. Null for an Apprise URL."""

    secret: str | None
    warning: str | None  # Names any of the events that have never been logged here.


def status(roster: Roster) -> AlertStatus:
    store, log, found = DestinationStore(roster), roster.vault.log, []
    for each in store.all():
        waiting, sent, problem = 0, list[float](), None
        for feed in each.feeds:
            progress, only = store.progress(each, feed), messages.chosen(each, feed)
            new = progress.new_after(log), log.last_sequence
            for after, last in (*progress.unsent, new):
                waiting += len(log.between(only, after + 1, last, _MAX_COUNTED - waiting))
            sent, problem = [*sent, *progress.sent], problem or progress.problem
        kind = each.url.partition(":")[0].lower() if each.kind == "apprise" else each.kind
        latest = max(sent, default=None)
        found.append(
            DestinationStatus(each.name, kind, each.names, waiting, latest, problem, each.events)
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
    events: Annotated[
        Sequence[Text], Meta(max_length=200), Option("also send a webhook these, or `all`", "A,B")
    ] = (),
    certificate: Annotated[
        str, Option("trust this private certificate for a webhook", "FILE", file=True)
    ] = "",
    actor: str,
) -> DestinationSecret:
    """Send alerts to a destination from now on.

    It is an Apprise URL or, if `signed`, a webhook's. Alerts name people only with `names`.
    A webhook also gets any `events`, and may be trusted by its own `certificate`, in PEM.
    """
    name, url = clean_name(name), url.strip()
    if "://" in name:
        raise AlertError("that name looks like a URL, and names are logged", "use a word or two")
    if len(url) > _MAX_URL or not url.isprintable():
        raise AlertError(f"a URL is one line of at most {_MAX_URL:,} characters", "correct it")
    events = tuple(dict.fromkeys(event.strip().lower() for event in events))
    if not all(re.fullmatch("[a-z_]{1,50}", event) for event in events):
        raise AlertError("that is not a list of events", "give one like granted,denied")
    if signed:
        webhook.check(url, personal=names or bool(events))
        certificate = certificate and webhook.certificates(certificate)
    elif events or certificate:
        raise AlertError("only a webhook takes events or a certificate", "add it as a webhook")
    else:
        notification.load(url)
    secret, store = webhook.new_secret() if signed else "", DestinationStore(roster)
    kind: Literal["webhook", "apprise"] = "webhook" if signed else "apprise"
    now, log = site_time.now(), roster.vault.log
    destination = Destination(new_id(), name, kind, url, names, now, secret, events, certificate)
    with roster.vault.transaction():
        if store.find(name):
            raise AlertError(f"there is a destination called {name!r}", "remove it first")
        if len(store.all()) >= _MAX_DESTINATIONS:
            raise AlertError(f"there are {_MAX_DESTINATIONS} destinations", "remove one first")
        store.put(destination)
        ends = [DeliveryProgress(e.sequence, e.time) for e in log.page(limit=1)]
        for feed in destination.feeds:
            store.save_progress(destination, feed, ends[0] if ends else DeliveryProgress(0, now))
        listed = ",".join(events) or None
        roster.vault.audit(
            "alerts_added", actor=actor, destination=name, names=names, events=listed
        )
    unseen = ", ".join(sorted(set(events) - {ALL, *log.events()}))
    warning = unseen and f"Check the spelling of events that have yet to happen here: {unseen}."
    return DestinationSecret(secret or None, warning or None)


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
    when, here = local_time(site_time.now()), roster.vault.log.own_door()
    delivery.send(destination, "alerts", [messages.Alert(new_id(), when, "test", here, "A test")])
