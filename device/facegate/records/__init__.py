"""The one layer that changes people. Every change is audited with who made it."""

from facegate.records.person import Details, PeopleError, Person
from facegate.records.retention import Retention
from facegate.records.roster import Roster

__all__ = ["Details", "PeopleError", "Person", "Retention", "Roster"]
