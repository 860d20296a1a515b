"""The door that `benchmarks.door` times. It loads nothing that `facegate run` does not."""

import json
import sys
import time
from pathlib import Path

from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.ipc.control_messages import Event
from facegate.daemon.temporary import in_background
from facegate.simulation.hardware import simulated_parts


def serve(state, config):
    """Present each line of input as a card, and print when the relay rose and fell."""
    door = DoorProcess(Path(state), load_config(Path(config)), simulated_parts)
    with in_background(door), door.news.listen(60) as news:
        print("ready", flush=True)
        for card in sys.stdin:
            presented = time.monotonic()
            door.parts.readers[0].present(card.strip())
            ends = (e for e in news if isinstance(e, Event) and e.event in ("relay_off", "denied"))
            if (end := next(ends)).reason:
                sys.exit(f"The door denied its member: {end.reason}")
            (rose, _), (fell, _) = door.parts.relay.history[-2:]
            print(json.dumps([rose - presented, time.monotonic() - fell]), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
