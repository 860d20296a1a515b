"""A door's end of the protocol: messages go in, the roster changes, and a report comes out."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from facegate.access.commands import Lock, StopEnrol
from facegate.daemon.client import DoorClient, DoorError
from facegate.daemon.ipc.control_messages import Status
from facegate.fleet import FleetError
from facegate.fleet.door import bundle_sync
from facegate.fleet.door.apply import HUB, ReplicaWriter
from facegate.fleet.door.commands import ObeyedOrders
from facegate.fleet.protocol import channel, log_sync, outdated, stored
from facegate.fleet.protocol.messages import (
    MAX_ENROLMENTS,
    PROTOCOL,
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
    header_topic,
    page_topic,
    report_topic,
)
from facegate.fleet.protocol.stored import Membership
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.records.faces import enrolment_requests, moving
from facegate.signing import fingerprint
from facegate.vault import TamperError, folder
from facegate.vault.migrations import GRANTS_FORMAT
from facegate.version import VERSION

_NOTE_EVERY = 600  # Seconds between notes that the hub is there, to spare the SD card.


class DoorSync:
    """A door's sync. Its progress commits with each change, so it can be killed at any point."""

    def __init__(
        self, roster: Roster, install: Callable[[Roster, bytes], None] = bundle_sync.install
    ) -> None:
        self._roster = roster
        self.daemon: Status | None = None  # As last observed.
        self._vault = roster.vault
        self._bundle = bundle_sync.BundleSync(roster, install)
        self._writer = ReplicaWriter(roster)
        self._orders = ObeyedOrders(roster)
        self.id = stored.machine_id(roster.vault)
        self._location = folder.location(roster.state)
        self.header: SyncHeader | None = None
        self._channel = self.state.channel
        self._pages = {page_topic(self.id, slot): b"" for slot in range(SLOTS)}
        self._events: Events | None = None
        self._reported: object = None  # What the last report was made from.
        self._number = time.time_ns() // 1000
        self._settings_applied = -1

    @property
    def state(self) -> Membership:
        if state := stored.membership(self._vault):
            return state
        raise FleetError("this door has no hub", "run `facegate fleet join` first")

    @property
    def wants_bundle(self) -> bool:
        return self._bundle.download is not None

    @property
    def problem(self) -> str | None:
        return self._bundle.problem

    @property
    def _upgraded(self) -> bool:
        """False while its upgrade is being tested, and may still be undone."""
        return self._vault.format >= GRANTS_FORMAT

    def reconnected(self) -> None:
        self._reported = None

    def receive(self, message: Publication) -> None:
        """Take in a message. A header's removals apply at once. Raises `channel.Rejected`."""
        if message.topic == header_topic(self.id):
            if message.payload:
                self._take_header(message.payload)
        elif message.topic in self._pages:
            self._pages[message.topic] = message.payload
        elif self._bundle.download is not None:
            self._bundle.download.add(message)

    def advance(self, fetch: Callable[[str], bytes] | None = None) -> bool:
        """Apply the next page or the bundle, if it has come. `fetch` reads a topic on demand."""
        state = self.state
        if self.header and state.channel == self._channel:
            self._orders.pursue(self.header)
        if state.site and not state.unpaired and self._settings_applied != self._vault.revision:
            self._settings_applied = self._vault.revision
            self._writer.apply_site_settings(state.site)
        update = self.current_update(state)
        self._review_bundle(update)
        if update is None:
            return False
        if self._roster.site.resend_wanted:
            with self._vault.transaction():
                self._roster.site.want_resend(False)
                stored.MEMBERSHIP(self._vault).put(replace(self.state, cursor=START))
            return True
        if self._rewind(state, update):
            return True
        ref = next((p for p in update.pages if p.after <= state.cursor < p.through), None)
        if ref and (ref.after == START or self._bundle.download is None):
            topic = page_topic(self.id, ref.slot)
            return self._take_page(ref, fetch(topic) if fetch else self._pages.get(topic, b""))
        return self.header is not None and self._bundle.advance(fetch, self.header.time)

    def current_update(self, state: Membership) -> Update | None:
        """The last header's update, if it is the one that this door has accepted."""
        update = self.header.update if self.header else None
        return update if update and update.version == state.version and self._upgraded else None

    def observe(self, status: Status | None) -> None:
        """Take the daemon's status, for the next report, and stop an enrolment that has ended."""
        self.daemon = status and status.steady()
        posing = status and status.enrolment
        if posing and self.header and posing[0] == self.header.stop_enrolment:
            with suppress(DoorError):  # The next status brings another try.
                DoorClient(self._roster.state).send(StopEnrol(posing[0], actor=HUB))

    def outgoing(self, problem: str | None = None) -> Iterator[Publication]:
        """A report, if the hub has not had this one. One batch of events is out at a time."""
        state = self.state
        if self.header is None or state.channel != self._channel or state.unpaired:
            return
        if self._events is None or self._events.after != self.header.merged:
            try:
                self._events = log_sync.unsent(self._roster, self.header.merged)
            except TamperError as error:  # Removals must still be confirmed.
                self._events, problem = None, str(error)
        problem = problem or self.problem
        basis = self.header.serial, self._vault.revision, self._events, problem, self.daemon
        if basis != self._reported:
            self._reported = basis
            yield self._report(self.header, self._events, problem)

    def export(self) -> Iterator[Publication]:
        """Reports that between them hold every event which the hub lacks."""
        if self.header is None or self.state.unpaired:
            return
        self.observe(DoorClient(self._roster.state).status_if_running())
        merged = self.header.merged
        # One inventory is enough, and the last report has it.
        inventoried = replace(self.header, inventoried=self.state.version)
        while batch := log_sync.unsent(self._roster, merged):
            yield self._report(inventoried, batch, whole=False)
            merged = log_sync.cursor_after(merged, batch.entries)
        yield self._report(self.header, None)

    def _take_header(self, sealed: bytes) -> None:
        state = self.state
        if state.unpaired:
            return
        sender = state.channel or channel.accept(self.id, state.private or b"", sealed)
        header = sender.open_header(sealed)
        if self.header and sender == self._channel and header.serial < self.header.serial:
            self._reported = None  # If it is no replay, the hub needs to hear our serial.
            return
        # Noted first: if the disk is full, the hub can still be told so.
        self.header, self._channel = header, sender
        self._orders.pursue(header)
        with self._vault.transaction():
            before = self.state
            if before.private == state.private:  # Or `join --again` has just been run.
                pinned = replace(before, private=None, channel=sender, name=header.name)
                after = self._apply_header(header, pinned)
                enrolment_requests.take_verdicts(self._roster, header.verdicts)
                if before.channel is None:
                    self._vault.audit("hub_joined", actor=HUB, key=fingerprint(sender.signer))
                if after != before or header.time > (before.heard or 0) + _NOTE_EVERY:
                    stored.MEMBERSHIP(self._vault).put(replace(after, heard=header.time))
        self._review_bundle(self.current_update(self.state))  # Its pieces may come next.

    def _apply_header(self, header: SyncHeader, state: Membership) -> Membership:
        writer, update = self._writer, header.update
        if header.unpaired:
            writer.keep_only(())
            DoorStore(self._roster).apply(Lock(actor=HUB))
            self._vault.audit("unpaired", actor=HUB)
            return replace(state, unpaired=True)
        writer.erase(header)
        if update is None or update.version == state.version or not update.follows(state.version):
            return state
        if not self._upgraded:  # Its folder cannot hold grants yet, so it takes only removals.
            writer.withdraw([*update.withdrawn, *(person.id for person in update.recent)])
            return state
        writer.apply_update(update)
        return replace(
            state,
            version=update.version,
            stream=update.stream,
            cursor=state.cursor if update.stream == state.stream else START,
            site=update.site,
            retired=writer.retire(state, update.site),
        )

    def _take_page(self, ref: PageRef, sealed: bytes) -> bool:
        if self._channel is None or hashlib.sha256(sealed).digest() != ref.digest:
            return False
        page = self._channel.open(sealed, Page)

        def apply() -> None:
            state = self.state
            update = self.current_update(state)
            if update and ref.after <= state.cursor < ref.through:  # A stick may have come first.
                fits = self._writer.apply_page(page, update)
                state = replace(
                    state,
                    cursor=ref.through,
                    mismatched_bundle=state.mismatched_bundle
                    if fits
                    else self._roster.bundles.current_id or "",
                    embedder=self._embedder(),
                    retired=self._writer.retire(state, update.site),
                )
                stored.MEMBERSHIP(self._vault).put(state)

        self._vault.run_long(apply)
        return True

    def _review_bundle(self, update: Update | None) -> None:
        now = self.header.time if self.header else 0
        self._bundle.review(update.site.bundle if update else None, now)

    def _rewind(self, state: Membership, update: Update) -> bool:
        """Start the pages again if templates were left out or deleted, and now would fit."""
        current, bundle_ref = self._roster.bundles.current_id, update.site.bundle
        whole = state.mismatched_bundle in (None, current) and state.embedder in (
            None,
            self._embedder(),
        )
        if whole or bundle_ref is None or bundle_ref.id != current:
            return False
        with self._vault.transaction():
            state = self.state
            cursor = min(state.cursor, 0)
            stored.MEMBERSHIP(self._vault).put(
                replace(state, cursor=cursor, mismatched_bundle=None, embedder=None)
            )
        return True

    def _embedder(self) -> str | None:
        installed = self._roster.bundles.installed
        return installed.current.embedder if installed else None

    def _report(
        self,
        header: SyncHeader,
        batch: Events | None,
        problem: str | None = None,
        *,
        whole: bool = True,
    ) -> Publication:
        state, daemon, order = self.state, self.daemon, header.lockdown
        health = DoorHealth(
            people=len(self._roster),
            bundle=self._roster.bundles.current_id,
            wants_bundle=self.wants_bundle,
            pieces=len(self._bundle.download or ()),
            problem=problem or self.problem,
            alarms=tuple(sorted(daemon.alarms)) if daemon else None,
            lockdown=daemon.lockdown if daemon else DoorStore(self._roster).lockdown,
            protocol=PROTOCOL if self._upgraded else 0,
            restrictions=outdated.UNDERSTOOD,
            location=self._location,
            software=VERSION,
            state=daemon,
            obeyed=order.id if order and order.id in self._orders.ids else None,
        )
        follows = header.update and header.update.follows(state.version)
        asked = not follows and header.inventoried != state.version
        faces = enrolment_requests.for_hub(self._roster) if whole else []
        entries = batch.entries if batch else []
        moved = {entry.person for entry in entries if entry.event == "template_moved"}
        self._number += 1
        report = Report(
            echo=header.serial,
            heard=header.time,
            number=self._number,
            version=state.version,
            stream=state.stream,
            cursor=state.cursor,
            health=health,
            events=batch,
            inventory=self._writer.inventory(state) if asked else None,
            enrolments=tuple(filed.request for filed in faces[:MAX_ENROLMENTS]),
            offers=moving.offers(self._roster, moved),
        )
        assert self._channel
        return Publication(report_topic(self.id), self._channel.seal(report))
