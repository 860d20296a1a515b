"""The one layer that changes people. Every change is audited with who made it."""

from facegate.people.person import Details, PeopleError, Person
from facegate.people.retention import Retention
from facegate.people.roster import Roster

__all__ = ["Details", "PeopleError", "Person", "Retention", "Roster"]
