"""Signing in and out, and setting one's password."""

import math
import re
from collections.abc import Callable

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Forbidden, TooManyRequests
from werkzeug.wrappers import Response

from facegate.operations.auth import administrators
from facegate.operations.roles import VIEWER
from facegate.records.credentials import CODE_MINUTES, fold_handle
from facegate.text import count
from facegate.web.auth.guard import session_cookie
from facegate.web.context import session, site
from facegate.web.forms import field, repeated_secret
from facegate.web.pages import Pages

routes = Pages("account")


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        user, password = _user(), request.form.get("password", "")
        _attempt(
            user,
            lambda: administrators.check(site().roster, user, password),
            "user name or password",
        )
        return _welcome(user)
    if g.session:
        return redirect(_next_page(), 303)
    if not administrators.names(site().roster):
        return redirect(url_for(".set_up"), 303)
    return render_template("sign_in.html", next=_next_page())


@routes.route("/set-up", methods=["GET", "POST"])
def set_up() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("set_up.html", first=not administrators.names(site().roster))
    user, password = _user(), repeated_secret("password")
    administrators.check_strength(user, password)
    wrong = f"user name or code. A code works once, for {CODE_MINUTES} minutes"
    _attempt(
        user,
        lambda: administrators.redeem(
            site().roster, user, field("code"), password, actor="console"
        ),
        wrong,
    )
    return _welcome(user)


@routes.form("/sign-out", VIEWER)
def sign_out() -> Response:
    site().sessions.end(request.cookies[session_cookie()])
    response = redirect(url_for(".sign_in"), 303)
    response.delete_cookie(session_cookie(), secure=request.is_secure)
    return response


@routes.form("/password", administrators.change_password)
def change_password() -> Response:
    password = repeated_secret("password")
    confirm_password()
    administrators.change_password(site().roster, password, actor=session().actor)
    return _welcome(session().user, "Your password has changed. Your other sessions have ended.")


def confirm_password() -> None:
    """Check their password again, for what an unattended browser must not give away."""
    user, password = session().user, request.form.get("current", "")
    _attempt(user, lambda: administrators.check(site().roster, user, password), "password")


def _next_page() -> str:
    """The page that was asked for before signing in. Never one on another site."""
    asked = field("next")
    return asked if re.fullmatch(r"/[a-z][\w/%.~?&=+-]*", asked, re.A) else url_for("door.show")


def _user() -> str:
    return fold_handle(field("user"))[:100]


def _attempt(user: str, check: Callable[[], bool], what: str) -> None:
    address = request.remote_addr or "127.0.0.1"
    if wait := math.ceil(site().throttle.admit(address, user)):
        message = f"Too many tries. Wait {count(wait, 'second')}, then try again."
        raise TooManyRequests(message, retry_after=wait)
    if not check():
        # An unknown name may be a password typed in the wrong box, so it is not logged.
        known = user if administrators.stamp(site().roster, user) else None
        site().note("sign_in_failed", "console", user=known, address=address)
        raise Forbidden(f"Wrong {what}.")
    site().throttle.succeed(address, user)


def _welcome(user: str, notice: str = "") -> Response:
    site().sessions.end(request.cookies.get(session_cookie(), ""))
    token, started = site().sessions.start(user)
    started.outcome = {"good": notice}
    site().note("signed_in", started.actor, address=request.remote_addr)
    response = redirect(_next_page(), 303)
    response.set_cookie(
        session_cookie(), token, secure=request.is_secure, httponly=True, samesite="Strict"
    )
    return response
