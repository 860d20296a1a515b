"""The Health page: this machine's alarms and checks, and whose retries are rising."""

from flask import render_template

from facegate import site_time
from facegate.operations.recovery import damage
from facegate.operations.reports.reject_trends import rising_retries
from facegate.operations.roles import VIEWER
from facegate.vault import TamperError
from facegate.web.context import site
from facegate.web.pages import Pages

routes = Pages("health", "/health")


@routes.page("", VIEWER)
def show() -> str:
    status = site().door_status()
    try:
        trends = rising_retries(site().roster, status.time if status else site_time.now())
    except TamperError:
        trends = None
    return render_template(
        "health.html", damage=damage.noticed(site().roster), status=status, trends=trends
    )
