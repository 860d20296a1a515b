"""The Health page: this machine's alarms and checks, and who is often turned away."""

from flask import render_template

from facegate import site_time
from facegate.operations.recovery import damage
from facegate.operations.reports.denials import in_trouble
from facegate.operations.roles import VIEWER
from facegate.web.context import site
from facegate.web.pages import Pages

routes = Pages("health", "/health")


@routes.page("", VIEWER)
def show() -> str:
    status = site().door_status()
    return render_template("health.html", damage=damage.noticed(site().roster), status=status)


@routes.page("/denials", VIEWER)
def denials() -> str:
    """A part of the page that it fetches afterwards, and only once."""
    return render_template("troubles.html", troubles=in_trouble(site().roster, site_time.now()))
