"""Backups: downloading one, having one made every night, and restoring one."""

from pathlib import Path

from flask import Response, render_template, request
from werkzeug.wrappers import Response as Redirect
from werkzeug.wsgi import wrap_file

from facegate.install.doctor.storage import check_backup
from facegate.operations import set_up
from facegate.operations.recovery import backup, nightly
from facegate.operations.roles import OWNER
from facegate.records.backups import NIGHTLY
from facegate.vault.archive import MIN_PASSPHRASE
from facegate.web.auth.guard import upload
from facegate.web.context import actor, site
from facegate.web.errors import WebError
from facegate.web.forms import (
    done,
    download,
    field,
    number_field,
    one_upload,
    repeated_secret,
    seen,
    ticked,
)
from facegate.web.pages import Pages
from facegate.web.upkeep import scratch_backup
from facegate.web.views.account import confirm_password

routes = Pages("backups", "/settings/backup")
routes.derive("/nightly/off", nightly.turn_off, "turn_off", then=".show")
routes.derive("/nightly/now", nightly.request, "back_up_now", then=".show")

RESTORE_MEGABYTES = 512


@routes.page("", OWNER)
def show() -> str:
    return render_template(
        "backups.html",
        checks=[check_backup(site().roster)],
        plan=NIGHTLY(site().roster).readable(),
        nightly=nightly,
        shortest_passphrase=MIN_PASSPHRASE,
    )


@routes.form("", backup.back_up)
def back_up() -> Response:
    passphrase = repeated_secret("passphrase")
    confirm_password()
    with scratch_backup(site()) as path:
        site().jobs.run(backup.back_up, path, passphrase, actor=actor())
        size, content = path.stat().st_size, wrap_file(request.environ, path.open("rb"), 2**16)
    response = download(content, "backup", "fgb", "application/octet-stream")
    response.content_length = size
    return response


@routes.form("/nightly", nightly.turn_on)
def turn_on() -> Redirect:
    passphrase = repeated_secret("passphrase")
    confirm_password()
    folder, keep = Path(field("folder") or nightly.STICK), number_field("keep") or 0
    site().jobs.run(
        nightly.turn_on, passphrase, folder=folder, keep=keep, seen=seen(), actor=actor()
    )
    return done("Nightly backups are on. This page will say how the first one went.", ".show")


@routes.page("/restore", set_up.restore)
def restore_page() -> str:
    return render_template(
        "restore.html", available=set_up.available(), megabytes=RESTORE_MEGABYTES
    )


@routes.form("/restore", set_up.restore)
@upload(RESTORE_MEGABYTES, 1)
def restore() -> Redirect:
    confirm_password()
    passphrase = request.form.get("passphrase", "")
    with scratch_backup(site()) as path:
        one_upload("backup", "a backup").save(path)
        found = site().jobs.run(backup.settings_in, path, passphrase, actor=actor())
        if (under_way := set_up.outcome()) and under_way.state == "working":
            raise WebError("another change is being applied", "wait for it, and try again")
        path.replace(site().state / set_up.UPLOAD)
    names = filter(set_up.restorable, found) if ticked("settings") else ()
    set_up.restore(site().roster, passphrase, {name: found[name] for name in names}, actor=actor())
    return done("Restoring. Afterwards, sign in with a password from the backup.", "set_up.show")
