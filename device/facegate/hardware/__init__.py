"""The door's parts: camera, relay, inputs, readers, light, buzzer, speaker, panel and clock.

Each has a small protocol, a struct in `settings`, and a simulated version in `simulated`. Parts
that must wait run their own threads, and hand `events` to a sink, so the door never waits on them.
Only the camera's modules import numpy, and Linux-only libraries load when a part is opened.
"""
