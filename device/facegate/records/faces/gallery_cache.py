"""Everyone's templates in memory, kept in step with the roster."""

from facegate.errors import BundleError
from facegate.matching.gallery import Gallery
from facegate.matching.verifier import Verifier
from facegate.records.roster import Roster


class GalleryCache:
    """A gallery of everyone. After its first use, it reads only what has changed."""

    def __init__(self, roster: Roster, verifier: Verifier) -> None:
        self._roster = roster
        self._verifier = verifier
        self._gallery: Gallery | None = None
        self._revision = 0

    def current(self) -> Gallery:
        roster, revision = self._roster, self._roster.revision
        if self._gallery is None:
            self._gallery = self._verifier.gallery()
            for person_id, template in roster.store.templates():
                self._put(self._gallery, person_id, template)
        else:
            for _, person_id, _ in roster.store.changes(self._revision):
                self._put(self._gallery, person_id, roster.store.readable_template(person_id))
        self._revision = revision
        return self._gallery

    def _put(self, gallery: Gallery, person_id: str, template: bytes | None) -> None:
        """Add or drop a template. One that cannot be used leaves out only its owner."""
        if template is not None:
            try:
                return gallery.add(person_id, self._verifier.template(template))
            except BundleError:
                if self._roster.bundles.current_id != self._verifier.bundle.id:
                    raise
        return gallery.remove(person_id)
