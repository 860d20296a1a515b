"""A restriction that this code does not know. `long_unlock` stands in for one."""

import pytest
from msgspec.structs import replace

from facegate.access.messages import LookUp
from facegate.daemon.door.lookup import look_up
from facegate.records import Roster, restrictions
from facegate.vault import VaultError
from tests.support.migrations import restricting, upgrading
from tests.support.state import new_roster


@pytest.fixture
def roster(tmp_path):
    with new_roster(tmp_path / "state") as roster:
        yield roster


def add(roster, **details):
    return roster.add({"name": "Ada", **details}, actor="test").id


def test_a_record_lists_the_restrictions_that_it_has_now(roster):
    with restricting("long_unlock"):
        ada = add(roster, long_unlock=True)
        assert roster.get(ada).restrictions == ("long_unlock",)
        assert not restrictions.unenforceable(roster.get(ada))
        roster.update(ada, actor="test", long_unlock=False)
        assert roster.get(ada).restrictions == ()


def test_a_door_denies_someone_with_a_restriction_that_it_does_not_know(roster):
    def denial():
        return look_up(roster, LookUp(1, card="7")).cardholder.denial_reason(None)

    with restricting("long_unlock"):
        add(roster, cards=["7"], long_unlock=True)
        assert denial() is None
    with restricting():
        assert denial() == "unknown_restriction"


def test_no_edit_lifts_a_restriction_that_older_code_has_dropped(roster):
    with restricting("long_unlock"):
        ada = add(roster, long_unlock=True)
    with restricting(), roster.vault.transaction():
        assert restrictions.unenforceable(roster.get(ada)) == {"long_unlock"}
        roster.store.put(replace(roster.get(ada), long_unlock=False))
    with restricting("long_unlock"):
        roster.update(ada, actor="test", name="Ada King")
        assert restrictions.unenforceable(roster.get(ada)) == {"long_unlock"}
        roster.update(ada, actor="test", long_unlock=True)
        assert not restrictions.unenforceable(roster.get(ada))


def test_a_folder_that_the_first_release_could_open_takes_no_restriction(tmp_path):
    with restricting("long_unlock"):
        with upgrading(tmp_path), new_roster(tmp_path / "state") as roster:
            assert restrictions.understood(roster.vault) == ()
            with pytest.raises(VaultError, match="previous release"):
                add(roster, long_unlock=True)
        with Roster.open(tmp_path / "state") as roster:
            assert "long_unlock" in restrictions.understood(roster.vault)
            add(roster, long_unlock=True)
