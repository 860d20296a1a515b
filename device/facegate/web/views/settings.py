"""Retention and the bundle."""

from flask import render_template
from werkzeug.wrappers import Response as Redirect

from facegate.operations import settings
from facegate.operations.bundles import install, rollback
from facegate.operations.roles import OWNER
from facegate.records import Retention
from facegate.records.faces import moving
from facegate.records.faces.bundle_change import InstallResult
from facegate.signing import fingerprint
from facegate.text import count
from facegate.web.auth.guard import upload
from facegate.web.context import actor, site
from facegate.web.forms import done, number_field, one_upload, seen, ticked
from facegate.web.pages import Pages

routes = Pages("settings", "/settings")

BUNDLE_MEGABYTES = 128


@routes.page("", OWNER)
def show() -> str:
    return render_template(
        "settings.html",
        settings=site().roster.site.settings,
        bundle_id=site().roster.bundles.current_id,
        megabytes=BUNDLE_MEGABYTES,
    )


@routes.form("/retention", settings.change)
def set_retention() -> Redirect:
    changes = settings.Changes(
        template_days=number_field("template_days"),
        log_days=number_field("log_days"),
        require_consent=ticked("require_consent"),
        pictures=ticked("pictures"),
        picture_days=number_field("picture_days") or Retention().picture_days,
        picture_megabytes=number_field("picture_megabytes") or Retention().picture_megabytes,
    )
    settings.change(site().roster, changes, seen=seen(), actor=actor())
    return done("Saved.", ".show")


@routes.page("/bundle", OWNER)
def bundles() -> str:
    """A part of the page that it fetches afterwards, since reading a bundle checks all of it."""
    store = site().roster.bundles
    kept = list(filter(None, (store.current(), store.previous())))
    move = moving.progress(site().roster, kept[0])
    return render_template("bundles.html", bundles=kept, move=move, fingerprint=fingerprint)


@routes.form("/bundle", install)
@upload(BUNDLE_MEGABYTES, 1)
def install_bundle() -> Redirect:
    """Install an uploaded bundle. A new signer is never trusted from here: only root may."""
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
