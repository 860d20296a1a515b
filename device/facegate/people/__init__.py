"""The one layer that changes people. Every change is audited with who made it."""

from facegate.people.person import Details, PeopleError, Person
from facegate.people.roster import Roster
from facegate.people.settings import Settings

__all__ = ["Details", "PeopleError", "Person", "Roster", "Settings"]
