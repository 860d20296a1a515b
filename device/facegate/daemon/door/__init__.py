"""The door process: it owns the relay, the inputs, the readers and the access policy."""
