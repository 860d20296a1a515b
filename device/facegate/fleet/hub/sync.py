"""The hub's end of the protocol: reports and the time go in, and messages to retain come out."""

import math
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from facegate.fleet.hub import reports
from facegate.fleet.hub.change_index import ChangeIndex
from facegate.fleet.hub.page_queue import PageQueue
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol import bundle_transfer, stored
from facegate.fleet.protocol.channel import Rejected
from facegate.fleet.protocol.messages import (
    HEARTBEAT,
    SILENCE,
    SLOTS,
    START,
    BundleRef,
    PageRef,
    Publication,
    Report,
    RosterVersion,
    SyncHeader,
    Update,
    head_topic,
    report_topic,
)
from facegate.fleet.protocol.stored import PairedDoor
from facegate.people import Roster
from facegate.people.person import admits

_RECENT = 64
_BURST_BYTES = 2**20  # Of new pages at a time, so that a removal never queues behind many.


@dataclass
class _DoorLink:
    """What has been said to one door over this connection."""

    mailbox: PageQueue
    said: object = None
    serial: int = 0
    beat: int | None = None  # The serial at the last heartbeat.
    progress: object = None  # Where the door had got to then, if it had work waiting.
    answered: float | None = None


class Hub:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._vault = roster.vault
        self._registry = Registry(roster)
        self._catalogue = ChangeIndex(roster)
        self._run = secrets.token_hex(8)
        self.reconnected()

    def reconnected(self) -> None:
        """From now on, assume nothing of what the broker holds."""
        self._revision = -1
        self._shipment: tuple[str | None, BundleRef | None] = None, None
        self._lines: dict[str, _DoorLink] = {}
        self._shipped: object = None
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
        beat = abs(now - self._beat) >= HEARTBEAT
        if not (self._refresh() or beat or (self.busy and room)):
            return
        lines = [(door, self._line(door)) for door in self._doors]
        if beat:
            self._beat = now
            self._catalogue.record.cache_clear()  # Templates do not stay in memory at rest.
            self._check_on(lines, now)
        budget = _BURST_BYTES if room else 0
        for door, line in sorted(lines, key=lambda pair: len(pair[1].mailbox)):
            shut = self._on_hold or door.unpaired
            if shut:
                line.mailbox.discard()
            yield from line.mailbox.tidy(door)
            while budget > 0 and not shut and (page := line.mailbox.add(door, SLOTS)):
                budget -= len(page.payload)
                yield page
            yield from self._announce(door, line, now)
        self.busy = budget <= 0
        if room:
            yield from self._ship()

    def whole(self, door_id: str, now: float) -> Iterator[Publication]:
        """All that a door needs, whatever it holds already, with the head last."""
        self._refresh()
        door = next(door for door in self._doors if door.id == door_id)
        door = replace(door, cursor=START, confirmed=0)
        mailbox = PageQueue(self._catalogue, range(0))
        if not self._on_hold:
            if self._site.bundle:
                yield from bundle_transfer.pieces(self._roster, self._site.bundle)
            while page := mailbox.add(door, math.inf):
                yield page
        yield self._head(door, mailbox.pages, _serial(door, 0, now), now)

    def _take(self, sender: PairedDoor, report: Report, now: float) -> None:
        before = self._registry.get(sender.id)
        if before is None or before.unpaired or before.channel != sender.channel:
            return
        door = reports.take(self._roster, before, report, now)
        if (line := self._lines.get(door.id)) and door.latest != before.latest:
            if report.echo > line.serial:  # Our clock has gone back: it ignores lower serials.
                line.said = None
            elif report.echo >= (line.beat or 0):
                line.answered = now
                if door.silent:
                    door = replace(door, silent=False)
                    self._vault.audit("door_back", actor="hub", door=door.name)
        if door != before:
            self._registry.put(door)

    def _refresh(self) -> bool:
        """Catch up with the vault, making a new edition if doors need one. False if unchanged."""
        if self._vault.revision == self._revision:
            return False
        self._catalogue.update()  # The bulk of it, with no snapshot to hold up an erasure.
        with self._vault.snapshot():
            revision, outdated = self._vault.revision, self._read()
        if outdated:
            with self._vault.transaction():
                self._read()
                self._make_edition()
                revision = self._vault.revision
        self._revision = revision
        return True

    def _read(self) -> bool:
        """Whether the last edition is out of date."""
        roster, state = self._roster, self._registry.state
        self._catalogue.update()
        self._state, self._doors = state, self._registry.all()
        self._on_hold = self._registry.on_hold(self._doors)
        if self._shipment[0] != roster.bundles.current_id:
            self._shipment = roster.bundles.current_id, bundle_transfer.shipment_of(roster, state)
        self._site = bundle_transfer.site_of(roster, state, self._shipment[1])
        latest = max([self._catalogue.revision, *(door.restarted for door in self._doors)])
        return (
            latest > state.edition.revision
            or bundle_transfer.site_digest(roster, state) != state.site
        )

    def _make_edition(self) -> None:
        state, revision = self._state, self._vault.revision
        digest = bundle_transfer.site_digest(self._roster, state)
        self._state = replace(
            state,
            edition=RosterVersion(self._run, revision),
            lineage=state.lineage | {self._run: revision},
            site=digest,
            site_revision=state.site_revision if digest == state.site else revision,
            pieces=max(state.pieces, self._site.bundle.pieces if self._site.bundle else 0),
        )
        stored.save(self._vault, self._state)

    def _line(self, door: PairedDoor) -> _DoorLink:
        if door.id not in self._lines:
            self._lines[door.id] = _DoorLink(PageQueue(self._catalogue, range(SLOTS)))
        return self._lines[door.id]

    def _check_on(self, lines: list[tuple[PairedDoor, _DoorLink]], now: float) -> None:
        """The heartbeat: ask every door to answer, and send again what has failed to arrive."""
        silent = []
        for door, line in lines:
            if door.unpaired:
                continue
            waiting = len(line.mailbox) or door.condition.wants_bundle
            progress = (door.cursor, door.condition.pieces) if waiting else None
            if progress and progress == line.progress and door.latest[0] >= (line.beat or 0):
                line.mailbox.discard()
                self._shipped = None if door.condition.wants_bundle else self._shipped
                progress = None
            line.said, line.beat, line.progress = None, None, progress
            if line.answered and now - line.answered > SILENCE:
                line.answered = None
                silent.append(door.id)
        for door_id in silent:
            with self._vault.transaction():
                if latest := self._registry.get(door_id):
                    self._registry.put(replace(latest, silent=True))
                    self._vault.audit("door_silent", actor="hub", door=latest.name)

    def _announce(self, door: PairedDoor, line: _DoorLink, now: float) -> Iterator[Publication]:
        pages = line.mailbox.pages
        news = self._state.edition, self._on_hold, door.confirmed, door.merged, door.surveyed, pages
        said = (door.channel, None if door.unpaired else news)
        if said != line.said:
            line.said, line.serial = said, _serial(door, line.serial, now)
            line.beat = line.beat or line.serial
            yield self._head(door, pages, line.serial, now)

    def _head(self, door: PairedDoor, pages: list[PageRef], serial: int, now: float) -> Publication:
        head = SyncHeader(serial, now, door.name, unpaired=True)
        if not door.unpaired:
            head = replace(
                head,
                unpaired=False,
                erased=self._catalogue.erased_after(door.confirmed),
                update=None if self._on_hold else self._update(door, pages),
                merged=door.merged,
                surveyed=door.surveyed,
            )
        return Publication(head_topic(door.id), door.channel.seal_head(head, self._state.key))

    def _update(self, door: PairedDoor, pages: list[PageRef]) -> Update:
        state = self._state
        lineage = {run: last for run, last in state.lineage.items() if last >= door.confirmed}
        recent, withdrawn = [], []
        for change in islice(self._catalogue.after(door.confirmed, newest_first=True), _RECENT):
            person = self._roster.get(change.person)
            if person and admits(door.groups, person.groups):
                recent.append(person)
            else:
                withdrawn.append(change.person)
        return Update(
            edition=state.edition,
            lineage=lineage,
            since=door.confirmed,
            replaces=door.replaces,
            stream=door.stream,
            groups=door.groups,
            site=self._site,
            recent=recent,
            withdrawn=withdrawn,
            pages=pages,
        )

    def _ship(self) -> Iterator[Publication]:
        """Keep the bundle on the broker for as long as some door lacks it."""
        bundle = None if self._on_hold else self._site.bundle
        held = (door.condition.bundle for door in self._doors if not door.unpaired)
        wanted = bundle if bundle and any(each != bundle.id for each in held) else None
        if self._shipped != [wanted]:
            self._shipped = [wanted]
            if wanted:
                yield from bundle_transfer.pieces(self._roster, wanted)
            yield from bundle_transfer.no_pieces(
                range(wanted.pieces if wanted else 0, self._state.pieces)
            )


def _serial(door: PairedDoor, last: int, now: float) -> int:
    return max(int(now * 1e6), last + 1, door.latest[0] + 1)
