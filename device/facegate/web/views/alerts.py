"""Where alerts go. Apprise is large, so whatever loads it runs as a job."""

from flask import Blueprint, render_template
from werkzeug.wrappers import Response as Redirect

from facegate.operations import alerts as operations
from facegate.web.context import actor, site
from facegate.web.forms import done, field, ticked

routes = Blueprint("alerts", __name__, url_prefix="/settings/alerts")


@routes.get("")
def show() -> str:
    return render_template("alerts.html", alerts=operations.status(site().roster))


@routes.post("")
def add() -> Redirect | str:
    name, url, signed, names = field("name"), field("url"), ticked("webhook"), ticked("names")
    secret = site().jobs.run(operations.add, name, url, signed=signed, names=names, actor=actor())
    if secret is None:
        return done("Added. Press Test to try it.", ".show")
    advice = "The receiver checks signatures with it."
    return render_template(
        "secret.html", title="The webhook's secret", secret=secret, advice=advice
    )


@routes.post("/test")
def send_test() -> Redirect:
    site().jobs.run(operations.send_test, field("name"), actor=actor())
    return done("Sent a test message.", ".show")


@routes.post("/remove")
def remove() -> Redirect:
    operations.remove(site().roster, field("name"), actor=actor())
    return done("Removed.", ".show")
