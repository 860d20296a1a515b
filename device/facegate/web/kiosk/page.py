"""The full-screen page. It only watches: applications start checks, through the API."""

from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit, urlunsplit

import msgspec
from flask import Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from facegate.operations.auth import kiosk
from facegate.operations.roles import RECEPTION
from facegate.web.auth.guard import SCREEN_COOKIE
from facegate.web.context import site
from facegate.web.pages import Pages

routes = Pages("screen", "/kiosk")

_WAIT_SECONDS = 2.0
_COOKIE_SECONDS = 400 * 24 * 3600  # The longest that browsers keep one.


@routes.get("/enter")
def enter() -> ResponseReturnValue:
    """The screen's sign-in: swaps the link's token for a cookie."""
    token = request.args.get("token", "")
    if kiosk.screen(site().roster, token) is None:
        abort(403, "This screen link has been replaced. Make another in the console.")
    response = redirect(url_for(".show"), 303)
    response.set_cookie(
        SCREEN_COOKIE,
        token,
        _COOKIE_SECONDS,
        path="/kiosk/",
        secure=request.is_secure,
        httponly=True,
        samesite="Lax",  # The link is opened from a file, which counts as another site.
    )
    return response


@routes.page("/", RECEPTION)
def show() -> str:
    page = g.screen.page if g.screen else None
    if page:
        g.framed = g.screen.origin
    return render_template("kiosk.html", page=page)


@routes.page("/scene", RECEPTION)
def scene() -> Response:
    current = site().screen.scene(request.args.get("seen", type=int), _WAIT_SECONDS)
    return Response(msgspec.json.encode(current), mimetype="application/json")


@routes.page("/application", RECEPTION)
def application() -> dict[str, bool]:
    """Whether the framed page answers with a server's error, which a browser may not read.

    The browser finds out for itself whether the page can be reached at all.
    """
    page, failing = g.screen and g.screen.page, False
    if page:
        address = urlsplit(page)
        connect = HTTPSConnection if address.scheme == "https" else HTTPConnection
        with (
            suppress(OSError, HTTPException, ValueError),
            closing(connect(address.netloc, timeout=2)) as link,
        ):
            link.request("HEAD", urlunsplit(("", "", address.path or "/", address.query, "")))
            status = link.getresponse().status
            failing = status >= 500 and status != HTTPStatus.NOT_IMPLEMENTED  # Some lack HEAD.
    return {"failing": failing}


@routes.page("/preview.jpg", RECEPTION)
def preview() -> Response:
    if site().screen.scene().phase != "checking":
        abort(409, "The screen sees the camera only during a check.")
    return Response(site().door.preview(), mimetype="image/jpeg")
