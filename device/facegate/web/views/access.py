"""Who may use the console, API and kiosk: administrators, tokens, applications, the screen."""

from flask import Response, render_template, request
from werkzeug.wrappers import Response as Redirect

from facegate.operations.auth import administrators, kiosk, tokens
from facegate.operations.roles import MANAGER, OWNER, RECEPTION, VIEWER
from facegate.records.credentials import (
    APPLICATIONS,
    CODE_MINUTES,
    SCREEN_LINK,
    fold_handle,
    listed,
)
from facegate.web.context import actor, site
from facegate.web.forms import done, download, field, question, reveal
from facegate.web.pages import Pages, submit
from facegate.web.views.account import confirm_password

routes = Pages("access", "/settings")
routes.derive("/administrators/remove", administrators.remove, "remove_admin", then=".admins")
routes.derive(
    "/administrators/cancel-code", administrators.cancel_code, "cancel_code", then=".admins"
)
routes.derive("/tokens/remove", tokens.remove, "remove_token", then=".api_tokens")
routes.derive("/kiosk/remove", kiosk.remove, "remove_application", then=".applications")

_ROLES = {
    VIEWER: "Viewer: only looks",
    RECEPTION: "Reception: visitors, unlock, enrol",
    MANAGER: "Manager: also people and schedules",
    OWNER: "Owner: everything",
}


@routes.page("/administrators", VIEWER)
def admins() -> str:
    held, codes = administrators.roles(site().roster), administrators.pending_codes(site().roster)
    return render_template("admins.html", admins=held, codes=codes, roles=_ROLES)


@routes.form("/administrators", administrators.issue_code)
def invite() -> str:
    confirm_password()
    if (user := fold_handle(field("user"))) in administrators.names(site().roster):
        question(
            f"{user} is an administrator already. This code lets its holder set their password."
        )
    code, _ = submit(administrators.issue_code)
    advice = f"They enter it at {request.host_url}set-up within {CODE_MINUTES} minutes."
    return reveal(f"One-time code for {user}", code, advice)


@routes.form("/administrators/role", administrators.set_role)
def set_role() -> Redirect:
    confirm_password()
    return done(submit(administrators.set_role)[1], ".admins")


@routes.page("/tokens", OWNER)
def api_tokens() -> str:
    return render_template("tokens.html", tokens=tokens.issued(site().roster), roles=_ROLES)


@routes.form("/tokens", tokens.add)
def add_token() -> str:
    confirm_password()
    return _reveal_token(submit(tokens.add)[0])


@routes.page("/kiosk", OWNER)
def applications() -> str:
    enrolling = {each.name: each.may_enrol for each in listed(site().roster, APPLICATIONS)}
    link = SCREEN_LINK(site().roster).get()
    users, page = kiosk.users(site().roster), link and link.page
    return render_template("applications.html", users=users, enrolling=enrolling, page=page)


@routes.form("/kiosk", kiosk.add)
def add_application() -> str:
    return _reveal_token(submit(kiosk.add)[0])


@routes.form("/kiosk/screen", kiosk.screen_link)
def connect_screen() -> str:
    path = kiosk.screen_link(site().roster, field("page"), actor=actor())
    return reveal("Screen link", request.host_url[:-1] + path, "Open it in the kiosk's browser.")


@routes.page("/kiosk/key", OWNER)
def public_key() -> Response:
    pem = site().assertions.public_pem().encode()
    return download(pem, "kiosk", "pem", "application/x-pem-file")


def _reveal_token(token: str) -> str:
    return reveal(f"Token for {fold_handle(field('name'))}", token, "Give it to the developer.")
