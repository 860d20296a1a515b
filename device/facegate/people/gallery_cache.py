"""Everyone's templates in memory, kept in step with the roster."""

from facegate.matching.gallery import Gallery
from facegate.matching.verifier import Verifier
from facegate.people.roster import Roster


class GalleryCache:
    """The first use reads every template. Later ones read only what has changed."""

    def __init__(self, roster: Roster, verifier: Verifier) -> None:
        self._roster = roster
        self._verifier = verifier
        self._gallery: Gallery | None = None
        self._revision = 0

    def current(self) -> Gallery:
        roster, revision = self._roster, self._roster.revision
        if self._gallery is None:
            self._gallery = self._verifier.gallery(roster.store.templates())
        else:
            for _, person_id, _ in roster.store.changes(self._revision):
                if template := roster.store.template(person_id):
                    self._gallery.add(person_id, self._verifier.template(template))
                else:
                    self._gallery.remove(person_id)
        self._revision = revision
        return self._gallery
