"""Simulated hardware for a real `DoorProcess`, on the real clock."""

import time
from contextlib import ExitStack

from facegate.daemon.config import DoorConfig
from facegate.daemon.door.process import Hardware
from facegate.hardware.events import Sink
from facegate.hardware.simulated import (
    SimulatedPanel,
    SimulatedReader,
    SimulatedRelay,
    SimulatedSpeaker,
)


def simulated_parts(config: DoorConfig, sink: Sink, stack: ExitStack) -> Hardware:
    """A relay or a panel, a reader and a speaker, for a machine that has none."""
    relay = SimulatedRelay(time.monotonic) if config.may_unlock else None
    reader, speaker = SimulatedReader(time.monotonic, sink), SimulatedSpeaker(time.monotonic)
    return Hardware(relay, [reader], (), speaker, SimulatedPanel(sink) if config.panel else None)
