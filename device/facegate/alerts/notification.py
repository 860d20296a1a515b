"""Mail, chat and push, through Apprise."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from facegate.alerts import AlertError
from facegate.alerts.destinations import Destination
from facegate.alerts.messages import Alert, as_text

if TYPE_CHECKING:
    from apprise import Apprise


def check(url: str) -> None:
    _load(url)


def send(destination: Destination, alerts: Sequence[Alert]) -> None:
    title, body = as_text(alerts)
    # Saying that it is text makes Apprise escape it for services that take HTML or Markdown.
    if not _load(destination.url).notify(body, title, body_format="text"):
        raise AlertError(
            "the service did not take the message", "check its URL, password and the network"
        )


def _load(url: str) -> "Apprise":
    for name in "apprise", "urllib3":  # Their messages can hold a URL's secrets.
        logger = logging.getLogger(name)
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    try:
        import apprise
    except ImportError:
        raise AlertError(
            "mail, chat and push need Apprise", "install facegate with its `alerts` extra"
        ) from None
    asset = apprise.AppriseAsset(app_id="facegate", app_desc="facegate", async_mode=False)
    services = apprise.Apprise(asset=asset)
    if not services.add([url]):
        raise AlertError(
            "Apprise does not know that URL",
            "give one like mailtos://user:password@example.org or ntfys://TOPIC, or add it as a "
            "webhook",
        )
    return services
