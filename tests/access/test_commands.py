from typing import get_args

import msgspec
import pytest

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.policy import Policy
from facegate.access.rules import Rules

VALUES = {"seconds": 60, "person": "ada", "invitation": "first"}


@pytest.mark.parametrize("kind", get_args(commands.Command))
def test_every_command_that_unlocks_needs_a_key_of_the_hub_settings(kind):
    fields = msgspec.structs.fields(kind)
    command = kind(**{field.name: VALUES[field.name] for field in fields if field.required})
    actions = Policy(Rules(), 0, ev.ClockReading(1_799_064_000, True)).step(1, command)
    assert any(isinstance(action, ev.PulseRelay) for action in actions) == command.opens
