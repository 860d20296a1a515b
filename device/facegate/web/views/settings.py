"""Retention, backups and the bundle."""

from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Response, render_template, request
from werkzeug.wrappers import Response as Redirect
from werkzeug.wsgi import wrap_file

from facegate.operations import settings
from facegate.operations.bundles import install, rollback
from facegate.operations.recovery import backup
from facegate.operations.roles import OWNER
from facegate.records.faces.bundle_change import InstallResult
from facegate.signing import fingerprint
from facegate.text import count
from facegate.vault import LogFilter
from facegate.vault.archive import MIN_PASSPHRASE
from facegate.web.auth.guard import upload
from facegate.web.context import actor, site
from facegate.web.forms import (
    done,
    download,
    latest,
    number_field,
    one_upload,
    repeated_secret,
    seen,
    ticked,
)
from facegate.web.pages import Pages
from facegate.web.upkeep import BACKUP_FOLDER
from facegate.web.views.account import confirm_password

routes = Pages("settings", "/settings")

BUNDLE_MEGABYTES = 128


@routes.page("", OWNER)
def show() -> str:
    backups = latest(LogFilter(events=("backup_started",)), 1).lines
    return render_template(
        "settings.html",
        settings=site().roster.site.settings,
        last_backup=backups[0].time if backups else None,
        bundle_id=site().roster.bundles.current_id,
        shortest_passphrase=MIN_PASSPHRASE,
        megabytes=BUNDLE_MEGABYTES,
    )


@routes.form("/retention", settings.change)
def set_retention() -> Redirect:
    changes = settings.Changes(
        template_days=number_field("template_days"),
        log_days=number_field("log_days"),
        require_consent=ticked("require_consent"),
    )
    settings.change(site().roster, changes, seen=seen(), actor=actor())
    return done("Saved.", ".show")


@routes.form("/backup", backup.back_up)
def back_up() -> Response:
    passphrase = repeated_secret("passphrase")
    confirm_password()
    # On the disk, since it is encrypted and may be too large for a temporary folder in memory.
    with TemporaryDirectory(prefix=BACKUP_FOLDER, dir=site().state) as folder:
        path = Path(folder, "backup")
        site().jobs.run(backup.back_up, path, passphrase, actor=actor())
        size, content = path.stat().st_size, wrap_file(request.environ, path.open("rb"), 2**16)
    response = download(content, "backup", "fgb", "application/octet-stream")
    response.content_length = size
    return response


@routes.page("/bundle", OWNER)
def bundles() -> str:
    """A part of the page that it fetches afterwards, since reading a bundle checks all of it."""
    store = site().roster.bundles
    kept = filter(None, (store.current(), store.previous()))
    return render_template("bundles.html", bundles=kept, fingerprint=fingerprint)


@routes.form("/bundle", install)
@upload(BUNDLE_MEGABYTES, 1)
def install_bundle() -> Redirect:
    """A new signer is never trusted from here: only root may do that."""
    data = one_upload("bundle", "a bundle file").read()
    result = site().jobs.run(install, data, seen=seen(), re_enrol=ticked("re_enrol"), actor=actor())
    return _changed("Installed the bundle.", result)


@routes.form("/bundle/rollback", rollback)
def roll_back() -> Redirect:
    result = site().jobs.run(rollback, seen=seen(), re_enrol=ticked("re_enrol"), actor=actor())
    return _changed("The earlier bundle is back in use.", result)


def _changed(notice: str, result: InstallResult) -> Redirect:
    if result.same:
        notice = "That bundle is already in use. Nothing has changed."
    elif result.deleted:
        notice += f" {count(result.deleted, 'person', 'people')} must enrol again."
    elif result.rebuilt:
        notice += f" {count(result.rebuilt, 'face')} carried over."
    return done(notice, ".show")
