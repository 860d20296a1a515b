"""Who may use the console, API and kiosk: administrators, tokens, applications, the screen."""

from flask import Blueprint, Response, render_template, request
from werkzeug.wrappers import Response as Redirect

from facegate.operations.auth import administrators, kiosk, tokens
from facegate.records.credentials import CODE_MINUTES, SCREEN_LINK, Role, fold_handle
from facegate.web.context import actor, session, site
from facegate.web.errors import WebError
from facegate.web.forms import done, download, field, seen, ticked
from facegate.web.views.account import confirm_password

routes = Blueprint("access", __name__, url_prefix="/settings")

_ROLES = {
    Role.VIEWER: "Viewer: only looks",
    Role.RECEPTION: "Reception: visitors, unlock, enrol",
    Role.MANAGER: "Manager: also people and schedules",
    Role.OWNER: "Owner: everything",
}


@routes.get("/administrators")
def admins() -> str:
    roster = site().roster
    codes = administrators.pending_codes(roster)
    held = {user: administrators.role(roster, user) for user in administrators.names(roster)}
    return render_template("admins.html", admins=held, codes=codes, roles=_ROLES)


@routes.post("/administrators")
def invite() -> str:
    confirm_password()
    user = fold_handle(field("user"))
    code = administrators.issue_code(site().roster, user, _role(), actor=actor())
    return _reveal(
        f"One-time code for {user}",
        code,
        f"They enter it at {request.host_url}set-up within {CODE_MINUTES} minutes.",
    )


@routes.post("/administrators/remove")
def remove_admin() -> Redirect:
    if field("user") == session().user:
        raise WebError("you cannot remove yourself", "ask another administrator")
    revoked = administrators.remove(site().roster, field("user"), actor=actor())
    return _taken("Removed, and signed out everywhere. Their codes no longer work.", revoked)


@routes.post("/administrators/role")
def set_role() -> Redirect:
    confirm_password()
    user, role = field("user"), _role()
    revoked = administrators.set_role(site().roster, user, role, seen=seen(), actor=actor())
    return _taken(f"The role of {user} is now {role}.", revoked)


@routes.post("/administrators/cancel-code")
def cancel_code() -> Redirect:
    administrators.cancel_code(site().roster, field("user"), actor=actor())
    return done("Cancelled. That code no longer works.", ".admins")


@routes.get("/tokens")
def api_tokens() -> str:
    return render_template("tokens.html", tokens=tokens.issued(site().roster), roles=_ROLES)


@routes.post("/tokens")
def add_token() -> str:
    confirm_password()
    secret = tokens.add(site().roster, field("name"), _role(), actor=actor())
    return _reveal(f"Token for {fold_handle(field('name'))}", secret, "Give it to the developer.")


@routes.post("/tokens/remove")
def remove_token() -> Redirect:
    tokens.remove(site().roster, field("name"), actor=actor())
    return done("Removed. That token no longer works.", ".api_tokens")


@routes.get("/kiosk")
def applications() -> str:
    roster = site().roster
    enrolling = {name: kiosk.may_enrol(roster, name) for name in kiosk.applications(roster)}
    link = SCREEN_LINK(roster).get()
    return render_template("applications.html", applications=enrolling, page=link and link.page)


@routes.post("/kiosk")
def add_application() -> str:
    token = kiosk.add(site().roster, field("name"), may_enrol=ticked("may_enrol"), actor=actor())
    return _reveal(f"Token for {fold_handle(field('name'))}", token, "Give it to the developer.")


@routes.post("/kiosk/remove")
def remove_application() -> Redirect:
    kiosk.remove(site().roster, field("name"), actor=actor())
    return done("Removed. Its token no longer works.", ".applications")


@routes.post("/kiosk/screen")
def connect_screen() -> str:
    path = kiosk.screen_link(site().roster, field("page"), actor=actor())
    return _reveal("Screen link", request.host_url[:-1] + path, "Open it in the kiosk's browser.")


@routes.get("/kiosk/key")
def public_key() -> Response:
    return download(
        site().assertions.public_pem().encode(), "kiosk", "pem", "application/x-pem-file"
    )


def _role() -> Role:
    if (chosen := field("role") or Role.VIEWER) not in _ROLES:
        raise WebError("there is no such role", "choose one from the list")
    return Role(chosen)


def _taken(notice: str, revoked: list[str]) -> Redirect:
    said = administrators.describe_revoked(site().roster, revoked)
    return done(" ".join([notice, *said]), ".admins")


def _reveal(title: str, secret: str, advice: str) -> str:
    return render_template("secret.html", title=title, secret=secret, advice=advice)
