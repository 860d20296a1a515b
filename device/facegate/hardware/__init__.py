"""The door's parts: camera, relay, inputs, readers, light and buzzer, and the clock.

Each has a small protocol, a struct in `settings`, an `open_*` function, and a twin in `simulated`.
Inputs and readers run their own threads and hand `events` to a sink, so nobody waits on them.
Only `camera` and `recording` import numpy, and Linux-only libraries load when a part is opened.
"""
