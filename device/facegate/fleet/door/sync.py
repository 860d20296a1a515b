"""A door's end of the protocol: messages go in, the roster changes, and a report comes out."""

import hashlib
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from facegate.errors import BundleError
from facegate.fleet import FleetError
from facegate.fleet.door import receive_bundle
from facegate.fleet.door.apply import HUB, ReplicaWriter
from facegate.fleet.protocol import channel, log_sync, stored
from facegate.fleet.protocol.bundle_transfer import Download
from facegate.fleet.protocol.messages import (
    SLOTS,
    START,
    DoorHealth,
    Events,
    Page,
    PageRef,
    Publication,
    Report,
    SyncHeader,
    Update,
    head_topic,
    page_topic,
    report_topic,
)
from facegate.fleet.protocol.stored import Membership
from facegate.people import Roster
from facegate.signing import fingerprint
from facegate.vault import TamperError

_NOTE_EVERY = 600  # Seconds between notes that the hub is there, to spare the SD card.
_RETRY_AFTER = 3600

Alarms = tuple[str, ...] | None


class _BundleRejection(NamedTuple):
    bundles: tuple[str, str | None]  # The one refused, and the one in use.
    until: float
    why: str


class DoorSync:
    """Its place is kept in the vault, with each change, so it can be killed at any point."""

    def __init__(
        self, roster: Roster, install: Callable[[Roster, bytes], None] = receive_bundle.install
    ) -> None:
        self._roster = roster
        self._vault = roster.vault
        self._install = install
        self._holdings = ReplicaWriter(roster)
        self.id = stored.machine_id(roster.vault)
        self.head: SyncHeader | None = None
        self._channel = self.state.channel
        self._pages = {page_topic(self.id, slot): b"" for slot in range(SLOTS)}
        self._download: Download | None = None
        self._refusal: _BundleRejection | None = None
        self._events: Events | None = None
        self._reported: object = None
        self._number = time.time_ns() // 1000
        self._conformed = -1

    @property
    def state(self) -> Membership:
        if state := stored.membership(self._vault):
            return state
        raise FleetError("this door has no hub", "run `facegate fleet join` first")

    @property
    def wants_bundle(self) -> bool:
        return self._download is not None

    @property
    def problem(self) -> str | None:
        return f"the hub's bundle is refused: {self._refusal.why}" if self._refusal else None

    def reconnected(self) -> None:
        self._reported = None

    def receive(self, message: Publication) -> None:
        """Take in a message. A head's removals apply at once. Raises `channel.Rejected`."""
        if message.topic == head_topic(self.id):
            if message.payload:
                self._take_head(message.payload)
        elif message.topic in self._pages:
            self._pages[message.topic] = message.payload
        elif self._download is not None:
            self._download.add(message)

    def advance(self, fetch: Callable[[str], bytes] | None = None) -> bool:
        """Apply the next page or the bundle, if it has come. `fetch` reads a topic on demand."""
        state = self.state
        if state.site and not state.unpaired and self._conformed != self._vault.revision:
            self._conformed = self._vault.revision
            self._holdings.conform(state.site)
        update = self.current_update(state)
        self._review_bundle(update)
        if update is None:
            return False
        if self._rewind(state, update):
            return True
        ref = next((p for p in update.pages if p.after <= state.cursor < p.through), None)
        if ref and (ref.after == START or self._download is None):
            topic = page_topic(self.id, ref.slot)
            return self._take_page(ref, fetch(topic) if fetch else self._pages.get(topic, b""))
        return self._take_bundle(fetch)

    def current_update(self, state: Membership) -> Update | None:
        """The last head's update, if it is the one that this door has accepted."""
        update = self.head.update if self.head else None
        return update if update and update.edition == state.edition else None

    def outgoing(self, alarms: Alarms, problem: str | None = None) -> Iterator[Publication]:
        """A report, if the hub has not had this one. One batch of events is out at a time."""
        state = self.state
        if self.head is None or state.channel != self._channel or state.unpaired:
            return
        if self._events is None or self._events.after != self.head.merged:
            try:
                self._events = log_sync.unsent(self._roster, self.head.merged)
            except TamperError as error:  # Removals must still be confirmed.
                self._events, problem = None, str(error)
        news = self.head.serial, self._vault.revision, self._events, alarms, problem, self.problem
        if news != self._reported:
            self._reported = news
            yield self._report(self.head, self._events, alarms, problem)

    def whole(self, alarms: Alarms) -> Iterator[Publication]:
        """Reports that between them hold every event which the hub lacks."""
        if self.head is None or self.state.unpaired:
            return
        mark = self.head.merged
        surveyed = replace(self.head, surveyed=self.state.edition)  # One inventory is enough.
        while batch := log_sync.unsent(self._roster, mark):
            yield self._report(surveyed, batch, alarms)
            mark = log_sync.mark_after(mark, batch.entries)
        yield self._report(self.head, None, alarms)

    def _take_head(self, sealed: bytes) -> None:
        state = self.state
        if state.unpaired:
            return
        line = state.channel or channel.accept(self.id, state.private or b"", sealed)
        head = line.open_head(sealed)
        if self.head and line == self._channel and head.serial < self.head.serial:
            self._reported = None  # If it is no replay, the hub needs to hear our serial.
            return
        # Noted first: if the disk is full, the hub can still be told so.
        self.head, self._channel = head, line
        with self._vault.transaction():
            before = self.state
            if before.private == state.private:  # Or `join --again` has just been run.
                pinned = replace(before, private=None, channel=line, name=head.name)
                after = self._obey(head, pinned)
                if before.channel is None:
                    self._vault.audit("hub_joined", actor=HUB, key=fingerprint(line.signer))
                if after != before or head.time > (before.heard or 0) + _NOTE_EVERY:
                    stored.save(self._vault, replace(after, heard=head.time))
        self._review_bundle(self.current_update(self.state))  # Its pieces may come next.

    def _obey(self, head: SyncHeader, state: Membership) -> Membership:
        holdings, update = self._holdings, head.update
        if head.unpaired:
            holdings.keep_only(())
            self._vault.audit("unpaired", actor=HUB)
            return replace(state, unpaired=True)
        holdings.erase(head.erased)
        if update is None or update.edition == state.edition or not update.follows(state.edition):
            return state
        holdings.conform(update.site)
        holdings.withdraw(update.withdrawn)
        holdings.amend(update.recent)
        return replace(
            state,
            edition=update.edition,
            stream=update.stream,
            cursor=state.cursor if update.stream == state.stream else START,
            groups=update.groups,
            site=update.site,
            retired=holdings.retire(state, update.site),
        )

    def _take_page(self, ref: PageRef, sealed: bytes) -> bool:
        if self._channel is None or hashlib.sha256(sealed).digest() != ref.digest:
            return False
        page = self._channel.open(sealed, Page)
        with self._vault.transaction():
            state = self.state
            update = self.current_update(state)
            if update and ref.after <= state.cursor < ref.through:  # A stick may have come first.
                fits = self._holdings.apply(page)
                state = replace(
                    state,
                    cursor=ref.through,
                    misfit=state.misfit if fits else self._roster.bundles.current_id or "",
                    embedder=self._embedder(),
                    retired=self._holdings.retire(state, update.site),
                )
                stored.save(self._vault, state)
        return True

    def _review_bundle(self, update: Update | None) -> None:
        shipment, current = update.site.bundle if update else None, self._roster.bundles.current_id
        if shipment is None or shipment.id == current:
            self._download = self._refusal = None
            return
        refusal, now = self._refusal, self.head.time if self.head else 0
        if refusal and refusal.bundles == (shipment.id, current) and now < refusal.until:
            return
        if self._download is None or self._download.shipment != shipment:
            self._download, self._refusal = Download(shipment), None

    def _take_bundle(self, fetch: Callable[[str], bytes] | None) -> bool:
        download = self._download
        if download is None or self.head is None:
            return False
        if fetch:
            for topic in download.missing:
                download.add(Publication(topic, fetch(topic)))
        if download.missing:
            return False
        try:
            self._install(self._roster, download.whole())
        except BundleError as error:
            bundles = download.shipment.id, self._roster.bundles.current_id
            self._refusal = _BundleRejection(bundles, self.head.time + _RETRY_AFTER, str(error))
        self._download = None
        return True

    def _rewind(self, state: Membership, update: Update) -> bool:
        """Start the pages again if templates were left out or deleted, and now would fit."""
        current, shipment = self._roster.bundles.current_id, update.site.bundle
        whole = state.misfit in (None, current) and state.embedder in (None, self._embedder())
        if whole or shipment is None or shipment.id != current:
            return False
        with self._vault.transaction():
            state = self.state
            cursor = min(state.cursor, 0)
            stored.save(self._vault, replace(state, cursor=cursor, misfit=None, embedder=None))
        return True

    def _embedder(self) -> str | None:
        installed = self._roster.bundles.installed
        return installed.current.embedder if installed else None

    def _report(
        self, head: SyncHeader, batch: Events | None, alarms: Alarms, problem: str | None = None
    ) -> Publication:
        state = self.state
        condition = DoorHealth(
            people=len(self._roster),
            bundle=self._roster.bundles.current_id,
            wants_bundle=self.wants_bundle,
            pieces=len(self._download or ()),
            problem=problem or self.problem,
            alarms=alarms,
        )
        follows = head.update and head.update.follows(state.edition)
        asked = not follows and head.surveyed != state.edition
        self._number += 1
        report = Report(
            echo=head.serial,
            heard=head.time,
            number=self._number,
            edition=state.edition,
            stream=state.stream,
            cursor=state.cursor,
            condition=condition,
            events=batch,
            inventory=self._holdings.inventory(state) if asked else None,
        )
        assert self._channel
        return Publication(report_topic(self.id), self._channel.seal(report))
