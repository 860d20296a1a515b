"""The `facegate` command on a machine with no NTP, so that a test can set its clock.

`STATE door CONFIG` runs the door on simulated parts. Each line of input works one of them, and is
answered with a line of JSON that says how they stand.
"""

import json
import sys
from pathlib import Path

from facegate import site_time
from facegate.cli.main import main


def run_door(state, config):
    from facegate.daemon.config import load_config
    from facegate.daemon.door.process import DoorProcess
    from facegate.daemon.temporary import in_background
    from facegate.hardware.events import Input, InputChange
    from facegate.simulation.hardware import simulated_parts

    with in_background(DoorProcess(state, load_config(config), simulated_parts)) as door:
        relay, [reader], speaker = door.parts.relay, door.parts.readers, door.parts.speaker
        for line in sys.stdin:
            match line.split():
                case "card", number:
                    reader.present(number)
                case "keys", keys:
                    reader.press(keys)
                case "leaf", position:
                    door.post(InputChange(Input.DOOR, position == "open"))
            parts = {
                "unlocked": relay.unlocked,
                "unlocks": sum(on for _, on in relay.history),
                "said": [phrase for _, phrase in list(speaker.history)],
            }
            print(json.dumps(parts), flush=True)


if __name__ == "__main__":
    site_time.kernel_synchronised = lambda: False
    if sys.argv[2] == "door":
        run_door(Path(sys.argv[1]), Path(sys.argv[3]))
    else:
        sys.exit(main(["--state", *sys.argv[1:]]))
