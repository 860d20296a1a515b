"""Damaged records: listing, repairing and removing them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from flask import render_template, request
from werkzeug.wrappers import Response as Redirect

from facegate.errors import FacegateError
from facegate.operations.recovery import damage
from facegate.operations.roles import VIEWER
from facegate.text import count
from facegate.web.auth.guard import upload
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import done, uploads
from facegate.web.pages import Pages
from facegate.web.upkeep import BACKUP_FOLDER

routes = Pages("damage", "/health/damage")
routes.derive("/remove", damage.remove, "remove", then=".show")


@routes.page("", VIEWER)
def show() -> str:
    return render_template("damage.html", records=damage.find(site().roster))


@routes.form("/repair", damage.repair)
@upload(1024, 1)
def repair() -> Redirect:
    with TemporaryDirectory(prefix=BACKUP_FOLDER, dir=site().state) as folder:
        backup = None
        for file in uploads("backup"):
            file.save(backup := Path(folder, "backup"))
        passphrase = request.form.get("passphrase", "")
        try:
            repaired, left = site().jobs.run(damage.repair, backup, passphrase, actor=actor())
        except FacegateError as error:  # It names the upload by where that was put.
            if (path := str(Path(folder, "backup"))) not in error.cause:
                raise
            raise WebError(
                error.cause.replace(path, "that file"), "check it, and try again"
            ) from None
    if left and not repaired:
        raise WebError("nothing could be repaired", "try a later backup, or remove the record")
    return done(f"Repaired {count(len(repaired), 'record')}.", ".show")
