"""Mail, chat and push, through Apprise."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from facegate.alerts import AlertError
from facegate.alerts.destinations import Destination
from facegate.alerts.messages import Alert, as_text

if TYPE_CHECKING:
    from apprise import Apprise


def preload(url: str) -> None:
    """Import Apprise in the background. That takes seconds on a Pi, which an alarm has not got."""

    def load_quietly() -> None:
        with suppress(Exception):  # The first message will report it.
            load(url)

    threading.Thread(target=load_quietly, daemon=True).start()


def send(destination: Destination, alerts: Sequence[Alert]) -> None:
    title, body = as_text(alerts)
    # Saying that it is text makes Apprise escape it for services that take HTML or Markdown.
    if not load(destination.url).notify(body, title, body_format="text"):
        raise AlertError(
            "the service did not take the message", "check its URL, password and the network"
        )


def load(url: str) -> "Apprise":
    """The service that a URL names, or AlertError."""
    for name in "apprise", "urllib3":  # Their messages can hold a URL's secrets.
        logger = logging.getLogger(name)
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    try:
        import apprise
    except ImportError:
        raise AlertError(
            "mail, chat and push need Apprise", "install facegate with its `alerts` extra"
        ) from None
    # With a timeout of its own, Apprise sends from one small pool, which hung services would fill.
    asset = apprise.AppriseAsset(
        app_id="facegate", app_desc="facegate", async_mode=False, service_timeout=0
    )
    services = apprise.Apprise(asset=asset)
    if not services.add([url]):
        raise AlertError(
            "Apprise does not know that URL",
            "give one like mailtos://user:password@example.org or ntfys://TOPIC, or add it as a "
            "webhook",
        )
    for service in services:  # By default, what is too long is sent whole, and is refused.
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    return services
