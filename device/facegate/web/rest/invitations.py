"""One-time enrolment codes, and enrolling at a paired door's camera."""

from datetime import UTC, datetime

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from facegate.operations import invitations
from facegate.operations.importing import people_sync
from facegate.operations.invitations import InvitationStatus, caveats, listing, start, status
from facegate.operations.roles import VIEWER
from facegate.web.context import actor, site
from facegate.web.rest.faces import CameraEnrolment
from facegate.web.rest.people import Reinstate, find
from facegate.web.rest.problems import not_found
from facegate.web.rest.routing import Limit, Moment, RequestData, Routes, Text, missing_if_match

routes = Routes("rest_invitations")


class InvitationView(InvitationStatus, frozen=True):
    """An invitation, and how it stands.

    `door` names where a manager started it, and is null for a code. `reason` says why it has
    `ended`. Once it is `enrolled`, the person's `access` says where they can come in.
    """

    expires: Moment  # type: ignore[assignment]


class InvitationPage(Struct):
    """A page of invitations. `cursor` leads to the next page, and is null on the last."""

    invitations: list[InvitationView]
    cursor: str | None


class InvitationQuery(RequestData):
    cursor: Text | UnsetType = UNSET
    limit: Limit = 50


class NewInvitation(RequestData):
    """A request for one person's code. By default it expires in three days."""

    expires: Moment | UnsetType = UNSET
    allow_duplicate: bool = False
    reinstate: Reinstate = False


class InvitationCode(Struct):
    """A new invitation's code.

    `code` is not shown again. `caveats` says where it does not work yet.
    """

    code: str
    instructions: str
    caveats: list[str]
    invitation: InvitationView


class NewInvitations(RequestData):
    """A request for many people's codes: by default, for every member who has no face.

    `people` are IDs, external IDs or names. `group` narrows that. `renew` also replaces the codes
    that still work.
    """

    people: list[Text] | None = None
    group: Text | None = None
    expires: Moment | UnsetType = UNSET
    renew: bool = False


class BatchEntry(Struct):
    """One person's `code`, which is not shown again, or else why they were `left_out`."""

    person: str
    external_id: str | None
    code: str | None = None
    left_out: str | None = None


class InvitationBatch(Struct):
    """The codes that were made together."""

    people: list[BatchEntry]
    instructions: str = invitations.INSTRUCTIONS


class DoorEnrolment(CameraEnrolment, kw_only=True):
    """A request to enrol someone at a door's camera.

    `door` is a paired door's ID. The modes `add` and `replace` need If-Match.
    """

    door: Text


@routes.add("GET", "/invitations", VIEWER)
def list_invitations(query: InvitationQuery) -> InvitationPage:
    """List the invitations that are open or have failed, in order of their people's IDs."""
    rest = [each for each in site().roster.store.invited() if each > (query.cursor or "")]
    page = list(map(_view, listing(site().roster, rest[: query.limit])))
    return InvitationPage(page, rest[query.limit - 1] if len(rest) > query.limit else None)


@routes.add("POST", "/invitations", invitations.issue_many, status=201, megabytes=4)
def issue_invitations(body: NewInvitations) -> InvitationBatch:
    """Issue a one-time code to each of many people."""
    expires = None if body.expires is UNSET else body.expires.timestamp()
    codes, left_out = invitations.issue_many(
        site().roster,
        body.people,
        actor=actor(),
        group=body.group,
        expires=expires,
        renew=body.renew,
    )
    made = [BatchEntry(person.id, person.external_id, code) for person, code, _ in codes]
    return InvitationBatch(
        made + [BatchEntry(p.id, p.external_id, None, why) for p, why in left_out]
    )


@routes.add("POST", "/people/<person_id>/invitation", invitations.issue, status=201)
def issue_invitation(person_id: str, body: NewInvitation) -> InvitationCode:
    """Issue a one-time code, with which they enrol at a door. Any earlier one stops working."""
    roster, name = site().roster, find(person_id).id
    issued = invitations.issue(
        roster,
        name,
        actor=actor(),
        expires=None if body.expires is UNSET else body.expires.timestamp(),
        allow_duplicate=body.allow_duplicate,
        seen=people_sync.before_enrolling(roster, name, seen=None, reinstate=body.reinstate),
    )
    notes = caveats(roster, issued.person)
    return InvitationCode(issued.code, invitations.INSTRUCTIONS, notes, get_invitation(name))


@routes.add("GET", "/people/<person_id>/invitation", VIEWER)
def get_invitation(person_id: str) -> InvitationView:
    """Read how their latest invitation stands."""
    if found := status(site().roster, find(person_id)):
        return _view(found)
    raise not_found("invitation")


routes.derive(
    "DELETE",
    "/people/<person_id>/invitation",
    invitations.cancel,
    "cancel_invitation",
    find=get_invitation,
    answer=get_invitation,
)


@routes.add("POST", "/people/<person_id>/face/door", start, status=202)
def enrol_at_door(person_id: str, body: DoorEnrolment, if_match: str | None) -> InvitationView:
    """Enrol whoever is at a paired door's camera.

    It answers once the door has begun. Read the invitation until it is no longer `posing`.
    """
    roster, name = site().roster, find(person_id).id
    if body.mode != "new" and if_match is None:
        raise missing_if_match()
    start(
        roster,
        name,
        body.door,
        actor=actor(),
        mode=body.mode,
        consent=body.consent or None,
        allow_duplicate=body.allow_duplicate,
        seen=people_sync.before_enrolling(roster, name, seen=if_match, reinstate=body.reinstate),
    )
    return get_invitation(name)


def _view(found: InvitationStatus) -> InvitationView:
    fields = asdict(found)
    fields["expires"] = datetime.fromtimestamp(found.expires, UTC)
    return InvitationView(**fields)
