"""Changing the bundle. Templates change with it in one commit, so two models never meet."""

from typing import TYPE_CHECKING, NamedTuple

from facegate.errors import BundleError, Remedy
from facegate.records.door import bundle_needs
from facegate.records.roster import Roster
from facegate.records.versions import require_current
from facegate.signing import fingerprint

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
    seen: str | None = None,
) -> InstallResult:
    """Put a bundle to use and rebuild every template for it, or refuse and change nothing.

    The first bundle pins its signer, and `repin` trusts another. Templates cannot be rebuilt for
    another face network: `re_enrol` agrees to their deletion.
    """
    from facegate.matching.bundle import Bundle
    from facegate.matching.verifier import Verifier

    if isinstance(bundle, bytes):
        bundle = Bundle.parse(bundle, name="this file")
    verifier = Verifier(bundle)  # This runs the bundle's self-checks on this machine.

    def change() -> InstallResult:
        require_current(seen, roster.bundles.current_id, "the bundle")
        old = roster.bundles.installed
        kept = old is not None and old.current.embedder == bundle.embedder
        if old is None or old.current.id != bundle.id:
            enrolled = len(roster.vault.records("template")) if kept else 0
            bundle_needs.require_met(roster.state, bundle, enrolled)
        if old and old.signer != bundle.signer:
            _repin(roster, old.signer, bundle.signer, allowed=repin, actor=actor)
        if old is None or old.current.id == bundle.id:
            outcome = InstallResult(0, 0, same=old is not None)
        elif kept:
            outcome = InstallResult(_rebuild(roster, verifier), 0)
        else:
            outcome = InstallResult(0, _delete_templates(roster, allowed=re_enrol, actor=actor))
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


def _rebuild(roster: Roster, verifier: "Verifier") -> int:
    # Listed first, since a rewritten record would come round again.
    enrolled = [person for person in roster.all() if person.has_template]
    for person in enrolled:
        if (template := roster.store.readable_template(person.id)) is not None:
            roster.store.put(person, verifier.rebuild(template).to_bytes())
    return len(enrolled)


def _delete_templates(roster: Roster, *, allowed: bool, actor: str) -> int:
    enrolled = [person for person in roster.all() if person.has_template]
    if enrolled and not allowed:
        raise BundleError(
            f"this bundle has another face network, so everyone ({len(enrolled)} enrolled) would "
            "have to enrol again. Nothing has changed",
            Remedy.RE_ENROL,
        )
    for person in enrolled:
        roster.delete_template(person.id, actor=actor, reason="new_network")
    return len(enrolled)
