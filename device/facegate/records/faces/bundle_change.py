"""Changing the bundle. Templates change with it in one commit, so two models never meet."""

from typing import TYPE_CHECKING, NamedTuple

from facegate.errors import BundleError, Remedy
from facegate.records.door import bundle_needs
from facegate.records.person import Person
from facegate.records.roster import Roster
from facegate.records.versions import require_current
from facegate.signing import fingerprint
from facegate.text import count

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle
    from facegate.matching.verifier import Verifier


class InstallResult(NamedTuple):
    """How many templates were rebuilt, and how many deleted. `same`: it was already in use."""

    rebuilt: int
    deleted: int
    same: bool = False


def install(
    roster: Roster,
    bundle: "Bundle | bytes",
    *,
    actor: str,
    repin: bool = False,
    re_enrol: bool = False,
    from_hub: bool = False,
    seen: str | None = None,
) -> InstallResult:
    """Put a bundle to use and rebuild every template for it, or refuse and change nothing.

    The first bundle pins its signer, and `repin` trusts another. A template that shares no face
    network with it cannot be rebuilt: `re_enrol` agrees to its deletion. A hub's people need no
    agreement to a bundle `from_hub`, which will send their templates again.
    """
    from facegate.matching.bundle import Bundle
    from facegate.matching.verifier import Verifier

    if isinstance(bundle, bytes):
        bundle = Bundle.parse(bundle, name="this file")
    verifier = Verifier(bundle)  # This runs the bundle's self-checks on this machine.

    def change() -> InstallResult:
        require_current(seen, roster.bundles.current_id, "the bundle")
        old = roster.bundles.installed
        if old and old.signer != bundle.signer:
            _repin(roster, old.signer, bundle.signer, allowed=repin, actor=actor)
        outcome = InstallResult(0, 0, same=True)
        if old is None or old.current.id != bundle.id:
            rebuilt, lost = _rebuild(roster, verifier)
            bundle_needs.require_met(roster.state, bundle, rebuilt)
            if not re_enrol and (own := [p for p in lost if not (from_hub and p.owner)]):
                raise BundleError(
                    f"{count(len(own), 'person has', 'people have')} no face for this bundle's "
                    "networks, and would have to enrol again. Nothing has changed. A bundle that "
                    "keeps the old network moves people as they come in",
                    Remedy.RE_ENROL,
                )
            for person in lost:
                roster.delete_template(person.id, actor=actor, reason="new_network")
            outcome = InstallResult(rebuilt, len(lost))
        roster.bundles.put(bundle)
        if not outcome.same:
            back = old and old.previous and old.previous.id == bundle.id
            event = "bundle_rolled_back" if back else "bundle_installed"
            faces = {"rebuilt": outcome.rebuilt, "deleted": outcome.deleted}
            roster.vault.audit(event, person=None, actor=actor, bundle=bundle.id, **faces)
        return outcome

    outcome = roster.vault.run_long(change)
    roster.bundles.sweep()
    return outcome


def _repin(roster: Roster, old: bytes, new: bytes, *, allowed: bool, actor: str) -> None:
    if not allowed:
        raise BundleError(
            f"this bundle is signed by {fingerprint(new)}, not by the pinned key "
            f"{fingerprint(old)}",
            "build it with the site's key or, if that key is lost, trust the new one with "
            "`facegate bundle install --repin`",
        )
    roster.vault.audit("signer_pinned", actor=actor, old=fingerprint(old), new=fingerprint(new))


def _rebuild(roster: Roster, verifier: "Verifier") -> tuple[int, list[Person]]:
    """How many templates were rebuilt, and the people whose cannot be."""
    # Listed first, since a rewritten record would come round again.
    enrolled, lost = [person for person in roster.all() if person.has_template], []
    for person in enrolled:
        if (template := roster.store.readable_template(person.id)) is not None:
            try:
                roster.store.put(person, verifier.rebuild(template).to_bytes())
            except BundleError:
                lost.append(person)
    return len(enrolled) - len(lost), lost
