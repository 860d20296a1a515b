"""Alerts: alarms, lockouts and silent doors, sent to mail, chat, push and webhooks.

The door has no network. It writes the audit log, and a service reads that log as its queue.
"""

from facegate.errors import FacegateError

DEADLINE = 10.0  # Seconds for the whole of one message, however slowly a receiver answers.


class AlertError(FacegateError):
    """A destination cannot be set up or reached. The message never holds its URL."""
