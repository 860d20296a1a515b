"""The REST API under /api/v1: thin, typed routes over the operations. See `routing`."""
