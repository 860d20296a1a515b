"""The hub's end of the protocol: reports and the time go in, and messages to retain come out."""

import math
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from msgspec.structs import replace

from facegate.fleet.hub import reports
from facegate.fleet.hub.page_queue import ChangeIndex, PageQueue, for_door
from facegate.fleet.hub.registry import Registry, StandingOrders, lock_order
from facegate.fleet.protocol import bundle_transfer, stored
from facegate.fleet.protocol.channel import Rejected
from facegate.fleet.protocol.messages import (
    HEARTBEAT_SECONDS,
    SILENCE_SECONDS,
    SLOTS,
    START,
    BundleRef,
    PageRef,
    Publication,
    Report,
    RosterVersion,
    SyncHeader,
    Update,
    header_topic,
    report_topic,
)
from facegate.fleet.protocol.outdated import LastSent
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Roster
from facegate.records.faces import enrolment_requests
from facegate.records.faces.enrolment_review import still_wanted

_MAX_RECENT = 64
_BURST_BYTES = 2**20  # Of new pages at a time, so that a removal never queues behind many.


@dataclass
class _DoorLink:
    """What has been sent to one door over this connection."""

    queue: PageQueue
    sent: object = None  # What its last header was made from, or None if another is due.
    serial: int = 0
    beat: int | None = None  # The serial at the last heartbeat.
    progress: tuple[int, int] | None = None  # Its cursor and pieces then, if work was waiting.
    answered: float | None = None
    beats_since_answer: int = 0


class Hub:
    """A hub's end of the sync protocol."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._vault = roster.vault
        self._registry = Registry(roster)
        self._index = ChangeIndex(roster)
        self._run = secrets.token_hex(8)
        self.reconnected()

    def reconnected(self) -> None:
        """From now on, assume nothing of what the broker holds."""
        self._revision = -1
        self._bundle_ref: tuple[str | None, BundleRef | None] = None, None
        self._links: dict[str, _DoorLink] = {}
        self._published_bundle: BundleRef | Literal["none", "unknown"] = "unknown"
        self._beat = -math.inf
        self.busy = True  # Whether `outgoing` may have more to say though nothing has changed.

    def receive(self, messages: Iterable[Publication], now: float) -> list[str]:
        """Take in reports, in one commit. Returns a complaint about each that is unusable."""
        opened, complaints = [], []
        for topic, payload in messages:
            door = self._registry.get(topic.removeprefix(report_topic("")))
            if not payload or (door and door.unpaired):
                continue
            if door is None:
                complaints.append(f"{topic!r} is from an unknown door: pair it again")
                continue
            try:
                opened.append((door, door.channel.open(payload, Report)))
            except Rejected as error:
                complaints.append(f"a report from {door.name} is unusable: {error}")
        if opened:
            with self._vault.transaction():
                for sender, report in opened:
                    self._take(sender, report, now)
        return complaints

    def outgoing(self, now: float, *, room: bool = True) -> Iterator[Publication]:
        """What to publish now. Without `room`, pages and bundles that can wait do."""
        beat = abs(now - self._beat) >= HEARTBEAT_SECONDS
        if not (self._refresh() or beat or (self.busy and room)):
            return
        links = [(door, self._link(door)) for door in self._doors]
        if beat:
            self._beat = now
            self._index.record.cache_clear()  # Templates do not stay in memory at rest.
            self._heartbeat(links, now)
        budget = _BURST_BYTES if room else 0
        for door, link in sorted(links, key=lambda pair: len(pair[1].queue)):
            paused = self._on_hold or door.unpaired
            if paused:
                link.queue.discard()
            yield from link.queue.tidy(door)
            while budget > 0 and not paused and (page := link.queue.add(door, SLOTS)):
                budget -= len(page.payload)
                yield page
            yield from self._announce(door, link, now)
        self.busy = budget <= 0
        if room:
            yield from self._publish_bundle()

    def export(self, door_id: str, now: float) -> Iterator[Publication]:
        """All that a door needs, whatever it holds already, with the header last."""
        self._refresh()
        door = next(door for door in self._doors if door.id == door_id)
        if not door.outdated:  # That one would drop everyone who is sent again.
            door = replace(door, cursor=START, confirmed=0)
        queue = PageQueue(self._index, range(0))
        if not self._on_hold:
            if self._site.bundle:
                yield from bundle_transfer.pieces(self._roster, self._site.bundle)
            while page := queue.add(door, math.inf):
                yield page
        yield self._header(door, queue.pages, _serial(door, 0, now), now)

    def _take(self, sender: PairedDoor, report: Report, now: float) -> None:
        before = self._registry.get(sender.id)
        if before is None or before.unpaired or before.channel != sender.channel:
            return
        door = reports.take(self._roster, before, report, now)
        if (link := self._links.get(door.id)) and door.latest != before.latest:
            if report.echo > link.serial:  # Our clock has gone back: it ignores lower serials.
                link.sent = None
            elif report.echo >= (link.beat or 0):
                link.answered, link.beats_since_answer = now, 0
                if door.silent:
                    door = replace(door, silent=False)
                    self._vault.audit("door_back", actor="hub", door=door.name)
        if door != before:
            self._registry.put(door)

    def _refresh(self) -> bool:
        """Catch up with the vault, making a roster version if one is due. False if unchanged."""
        if self._vault.revision == self._revision:
            return False
        self._index.update()  # The bulk of it, with no snapshot to hold up an erasure.
        with self._vault.snapshot():
            revision, outdated = self._vault.revision, self._read()
        if outdated:
            with self._vault.transaction():
                self._read()
                self._make_version()
                revision = self._vault.revision
        self._revision = revision
        return True

    def _read(self) -> bool:
        """Whether the last version is out of date."""
        roster, state = self._roster, self._registry.state
        self._index.update()
        self._state, self._doors = state, self._registry.all()
        self._lockdowns = StandingOrders(roster).all()
        self._locks = {door.id: lock_order(roster, door) for door in self._doors}
        self._verdicts = enrolment_requests.verdicts(roster)
        states = {door.id: door.health.state for door in self._doors}
        posing = {
            door: each.enrolment[0] for door, each in states.items() if each and each.enrolment
        }
        self._unwanted = {door: i for door, i in posing.items() if not still_wanted(roster, i)}
        self._on_hold = self._registry.on_hold(self._doors)
        if self._bundle_ref[0] != roster.bundles.current_id:
            self._bundle_ref = (
                roster.bundles.current_id,
                bundle_transfer.current_bundle_ref(roster, state),
            )
        self._site = bundle_transfer.shared_settings(roster, state, self._bundle_ref[1])
        latest = max([self._index.revision, *(door.restarted for door in self._doors)])
        return (
            latest > state.version.revision
            or bundle_transfer.settings_digest(roster, state) != state.site
        )

    def _make_version(self) -> None:
        state, revision = self._state, self._vault.revision
        digest = bundle_transfer.settings_digest(self._roster, state)
        self._state = replace(
            state,
            version=RosterVersion(self._run, revision),
            history=state.history | {self._run: revision},
            site=digest,
            site_revision=state.site_revision if digest == state.site else revision,
            pieces=max(state.pieces, self._site.bundle.pieces if self._site.bundle else 0),
        )
        stored.HUB(self._vault).put(self._state)

    def _link(self, door: PairedDoor) -> _DoorLink:
        if door.id not in self._links:
            self._links[door.id] = _DoorLink(PageQueue(self._index, range(SLOTS)))
        return self._links[door.id]

    def _heartbeat(self, links: list[tuple[PairedDoor, _DoorLink]], now: float) -> None:
        """Ask every door to answer, and send again what has failed to arrive."""
        silent = []
        for door, link in links:
            if door.unpaired:
                continue
            waiting = len(link.queue) or door.health.wants_bundle
            progress = (door.cursor, door.health.pieces) if waiting else None
            if progress and progress == link.progress and door.latest[0] >= (link.beat or 0):
                link.queue.discard()
                if door.health.wants_bundle:
                    self._published_bundle = "unknown"
                progress = None
            link.sent, link.beat, link.progress = None, None, progress
            link.beats_since_answer += 1
            # Time alone proves nothing: the clock may have been set, or the hub asleep.
            asked = link.beats_since_answer * HEARTBEAT_SECONDS > SILENCE_SECONDS
            if asked and link.answered and abs(now - link.answered) > SILENCE_SECONDS:
                link.answered = None
                silent.append(door.id)
        for door_id in silent:
            with self._vault.transaction():
                if latest := self._registry.get(door_id):
                    self._registry.put(replace(latest, silent=True))
                    self._vault.audit("door_silent", actor="hub", door=latest.name)

    def _announce(self, door: PairedDoor, link: _DoorLink, now: float) -> Iterator[Publication]:
        pages = link.queue.pages
        basis = self._state.version, self._on_hold, door.confirmed, pages
        due = door.channel, self._bare_header(door), None if door.unpaired else basis
        if due != link.sent:
            link.sent, link.serial = due, _serial(door, link.serial, now)
            link.beat = link.beat or link.serial
            yield self._header(door, pages, link.serial, now)

    def _bare_header(self, door: PairedDoor) -> SyncHeader:
        """A door's header without its serial, its time, or anything of the roster."""
        if door.unpaired:
            return SyncHeader(0, 0, door.name, unpaired=True)
        return SyncHeader(
            serial=0,
            time=0,
            name=door.name,
            merged=door.merged,
            inventoried=door.inventoried,
            lockdown=self._lockdowns.get(door.id),
            lock=self._locks.get(door.id),
            verdicts=self._verdicts.get(door.id, {}),
            stop_enrolment=self._unwanted.get(door.id),
        )

    def _header(
        self, door: PairedDoor, pages: list[PageRef], serial: int, now: float
    ) -> Publication:
        header = replace(self._bare_header(door), serial=serial, time=now)
        if not door.unpaired:
            erased, revocations = self._index.erased_after(door.confirmed), self._roster.revocations
            cards = {each: marks for each in erased if (marks := revocations.readable(each).cards)}
            header = replace(
                header,
                erased=erased,
                erased_cards=cards,
                mark_key=revocations.key if cards else b"",
                update=None if self._on_hold else self._update(door, pages),
            )
        return Publication(header_topic(door.id), door.channel.seal_header(header, self._state.key))

    def _update(self, door: PairedDoor, pages: list[PageRef]) -> Update:
        state = self._state
        history = {run: last for run, last in state.history.items() if last >= door.confirmed}
        changes = islice(self._index.after(door.confirmed, newest_first=True), _MAX_RECENT)
        withdrawn = [change.person for change in changes]
        people = [for_door(door, self._roster.store.readable(each)) for each in withdrawn]
        last = door.last_sent if door.outdated and door.last_sent else LastSent()
        if door.outdated and door.confirmed < door.restarted:
            withdrawn += [
                c.person for c in self._index.after(0) if last.narrowed(c.holder, door.id)
            ]
        return Update(
            version=state.version,
            history=history,
            since=door.confirmed,
            replaces=door.replaces,
            stream=door.stream,
            site=self._site,
            withdrawn=withdrawn,
            pages=pages,
            people=list(filter(None, people)),
            grants=door.grants,
            groups=last.groups,
            group_hours=last.hours,
        )

    def _publish_bundle(self) -> Iterator[Publication]:
        """Keep the bundle on the broker for as long as some door lacks it."""
        bundle = None if self._on_hold else self._site.bundle
        held = (door.health.bundle for door in self._doors if not door.unpaired)
        wanted = bundle if bundle and any(each != bundle.id for each in held) else None
        if self._published_bundle != (wanted or "none"):
            self._published_bundle = wanted or "none"
            if wanted:
                yield from bundle_transfer.pieces(self._roster, wanted)
            yield from bundle_transfer.delete_pieces(
                range(wanted.pieces if wanted else 0, self._state.pieces)
            )


def _serial(door: PairedDoor, last: int, now: float) -> int:
    return max(int(now * 1e6), last + 1, door.latest[0] + 1)
