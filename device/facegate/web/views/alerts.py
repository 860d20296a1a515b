"""Where alerts go. Apprise is large, so whatever loads it runs as a job."""

from typing import Any

from flask import render_template
from werkzeug.wrappers import Response as Redirect

from facegate.operations import alerts
from facegate.operations.roles import OWNER
from facegate.web.context import actor, site
from facegate.web.forms import done, field, reveal, ticked
from facegate.web.pages import Pages

routes = Pages("alerts", "/settings/alerts")
routes.derive("/remove", alerts.remove, "remove", then=".show")


@routes.page("", OWNER)
def show() -> str:
    return render_template("alerts.html", alerts=alerts.status(site().roster))


@routes.form("/test", alerts.send_test)
def send_test() -> Redirect:
    site().jobs.run(alerts.send_test, field("name"), actor=actor())
    return done(alerts.send_test.says, ".show")


@routes.form("", alerts.add)
def add() -> Redirect | str:
    name, url, signed, names = field("name"), field("url"), ticked("webhook"), ticked("names")
    more: dict[str, Any] = {"certificate": field("certificate"), "actor": actor()}
    more["events"] = field("events").replace(",", " ").split()
    added = site().jobs.run(alerts.add, name, url, signed=signed, names=names, **more)
    if added.secret is None:
        return done("Added. Press Test to try it.", ".show")
    advice = f"{added.warning or ''} The receiver checks signatures with it."
    return reveal("The webhook's secret", added.secret, advice)
