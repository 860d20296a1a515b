"""The permission that each page needs. One that is not here is denied.

This turns a request away early, and lets pages hide what a role cannot do. It is the operation
that has the last word on a change.
"""

from urllib.parse import unquote, urlsplit

from flask import current_app, g, request

from facegate.operations import roles
from facegate.web.context import actor, site

ROUTES: dict[str, str] = {
    "access.add_application": "kiosk.add",
    "access.add_token": "tokens.add",
    "access.admins": "account.use",
    "access.api_tokens": "settings.read",
    "access.applications": "settings.read",
    "access.cancel_code": "administrators.cancel_code",
    "access.connect_screen": "kiosk.screen_link",
    "access.invite": "administrators.issue_code",
    "access.public_key": "settings.read",
    "access.remove_admin": "administrators.remove",
    "access.remove_application": "kiosk.remove",
    "access.remove_token": "tokens.remove",
    "access.set_role": "administrators.set_role",
    "account.change_password": "administrators.change_password",
    "account.sign_out": "account.use",
    "alerts.add": "alerts.add",
    "alerts.remove": "alerts.remove",
    "alerts.send_test": "alerts.test",
    "alerts.show": "settings.read",
    "door.hold_open": "door.hold_open",
    "door.lock": "door.lock",
    "control.hold_open": "fleet.hold_open",
    "control.lock": "fleet.lock",
    "control.lockdown": "fleet.lockdown",
    "control.release": "fleet.release",
    "control.unlock": "fleet.unlock",
    "door.lockdown": "door.lockdown",
    "door.preview": "door.preview",
    "damage.remove": "damage.remove",
    "damage.repair": "damage.repair",
    "damage.show": "health.read",
    "door.show": "doors.read",
    "door.unlock": "door.unlock",
    "faces.delete": "faces.delete",
    "faces.from_camera": "faces.enrol",
    "faces.from_photos": "faces.enrol",
    "faces.show": "faces.enrol",
    "fleet.set_groups": "fleet.set_groups",
    "fleet.show": "doors.read",
    "fleet.unpair": "fleet.unpair",
    "groups.index": "schedules.read",
    "groups.remove_door": "groups.remove_door",
    "groups.set_door": "groups.set_door",
    "health.checks": "health.read",
    "health.set_clock": "door.trust_clock",
    "health.show": "health.read",
    "invitations.at_door": "invitations.start",
    "invitations.cancel": "invitations.cancel",
    "invitations.index": "people.read",
    "invitations.issue": "invitations.issue",
    "log.export": "log.export",
    "log.index": "log.read",
    "log.verify": "log.verify",
    "people.add": "people.add",
    "people.add_card": "cards.add",
    "people.clear_lockout": "lockouts.clear",
    "people.edit": "people.update",
    "people.export": "people.export_subject",
    "people.index": "people.read",
    "people.new": "people.add",
    "people.read_card": "door.read_card",
    "people.remove": "people.remove",
    "people.revoke_card": "cards.revoke",
    "people.set_consent": "people.record_consent",
    "people.set_pin": "people.set_pin",
    "people.show": "people.read",
    "people.suspend": "people.suspend",
    "schedules.index": "schedules.read",
    "schedules.remove": "schedules.remove",
    "schedules.save": "schedules.save",
    "screen.application": "door.preview",
    "screen.preview": "door.preview",
    "screen.scene": "door.preview",
    "screen.show": "door.preview",
    "settings.back_up": "backup.create",
    "settings.bundles": "settings.read",
    "settings.install_bundle": "bundles.install",
    "settings.roll_back": "bundles.rollback",
    "settings.set_retention": "settings.change",
    "settings.show": "settings.read",
    "spreadsheets.export": "people.export",
    "spreadsheets.run": "people.import",
    "spreadsheets.show": "people.import",
    "visitors.add": "visitors.add",
    "visitors.end": "visitors.end",
    "visitors.index": "people.read",
    "visitors.issue_code": "visitors.issue_code",
    "visitors.reschedule": "visitors.reschedule",
}


def permission_for(endpoint: str) -> str:
    """A REST route names its own. A page that is not listed needs one that no role has."""
    declared = getattr(current_app.view_functions.get(endpoint), "permission", None)
    return declared or ROUTES.get(endpoint, f"unlisted route {endpoint}")


def may(permission: str, **given: object) -> bool:
    """For pages: whether the administrator has this permission, for any arguments `given`."""
    if not given:
        return roles.allows(g.get("role"), permission)
    try:
        roles.authorise(site().roster, actor(), permission, given)
    except roles.ForbiddenError:
        return False
    return True


def may_open(endpoint: str) -> bool:
    return may(permission_for(endpoint))


def may_post(url: str) -> bool:
    """Whether to show a form that posts here. Those for signing in need no role."""
    routes = current_app.url_map.bind(request.host)
    endpoint, _ = routes.match(unquote(urlsplit(url).path), "POST")
    return endpoint not in ROUTES or may_open(endpoint)
