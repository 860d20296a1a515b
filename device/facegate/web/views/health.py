"""The Health page: this machine's alarms and checks, damaged records, and frequent denials."""

from flask import render_template, request
from werkzeug.wrappers import Response as Redirect

from facegate import site_time
from facegate.errors import FacegateError
from facegate.operations.recovery import damage
from facegate.operations.reports.denials import in_trouble
from facegate.operations.roles import VIEWER
from facegate.text import count
from facegate.web.auth.guard import upload
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, uploads
from facegate.web.pages import Pages
from facegate.web.upkeep import scratch_backup

routes = Pages("health", "/health")
routes.derive("/damage/remove", damage.remove, "remove", then=".damaged")


@routes.page("", VIEWER)
def show() -> str:
    status = site().door_status()
    return render_template("health.html", damage=damage.noticed(site().roster), status=status)


@routes.page("/denials", VIEWER)
def denials() -> str:
    """A part of the page that it fetches afterwards, and only once."""
    return render_template("troubles.html", troubles=in_trouble(site().roster, site_time.now()))


@routes.page("/damage", VIEWER)
def damaged() -> str:
    return render_template("damage.html", records=damage.find(site().roster))


@routes.form("/damage/repair", damage.repair)
@upload(1024, 1)
def repair() -> Redirect:
    with scratch_backup(site()) as path:
        backup = None
        for file in uploads("backup"):
            file.save(backup := path)
        passphrase = request.form.get("passphrase", "")
        try:
            repaired, left = site().jobs.run(damage.repair, backup, passphrase, actor=actor())
        except FacegateError as error:  # It names the upload by where that was put.
            if str(path) not in error.cause:
                raise
            cause = error.cause.replace(str(path), "that file")
            raise WebError(cause, "check it, and try again") from None
    if left and not repaired:
        raise WebError("nothing could be repaired", "try a later backup, or remove the record")
    return done(f"Repaired {count(len(repaired), 'record')}.", ".damaged")
