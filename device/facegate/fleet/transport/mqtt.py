"""A connection to the MQTT broker that comes back by itself."""

import logging
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Set
from typing import Any, Self

from facegate.fleet import FleetError
from facegate.fleet.config import BrokerSettings
from facegate.fleet.protocol.messages import MESSAGE_LIMIT, Publication

try:
    from paho.mqtt import client as mqtt
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties
    from paho.mqtt.reasoncodes import ReasonCode
except ModuleNotFoundError:
    from facegate.extras import install_command

    raise FleetError("MQTT needs another package", f"run `{install_command('fleet')}`") from None

log = logging.getLogger(__name__)

_KEEPALIVE = 30
_MAX_WAIT_SECONDS = 10
_BACKLOG_BYTES = 2**20


class MqttSession:
    """One connection. Nothing is carried over to the next, where all is said afresh."""

    def __init__(self, client: mqtt.Client) -> None:
        self.began = time.monotonic()
        self._client = client
        self._lock = threading.Lock()
        self._topics: Set[str] = set()
        self._unconfirmed: deque[tuple[mqtt.MQTTMessageInfo, int]] = deque()

    def publish(self, topic: str, payload: bytes, *, retain: bool = True) -> None:
        info = self._client.publish(topic, payload, qos=1, retain=retain)
        with self._lock:
            self._forget_confirmed()
            if info.rc == mqtt.MQTT_ERR_SUCCESS:
                self._unconfirmed.append((info, len(payload)))

    def follow(self, topics: Set[str]) -> None:
        """Be subscribed to these, and no others."""
        for topic in topics - self._topics:
            self._client.subscribe(topic, qos=1)
        for topic in self._topics - topics:
            self._client.unsubscribe(topic)
        self._topics = topics

    def has_room(self) -> bool:
        """Whether the broker has taken most of what was published."""
        with self._lock:
            self._forget_confirmed()
            return sum(size for _, size in self._unconfirmed) < _BACKLOG_BYTES

    def _forget_confirmed(self) -> None:
        while self._unconfirmed and self._unconfirmed[0][0].is_published():
            self._unconfirmed.popleft()


class Broker:
    """Calls `post`, on another thread, with each new `MqttSession`, each `Publication`, and None
    for each connection lost. The broker publishes `will` when this machine goes.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        machine: str,
        will: Publication | None,
        post: Callable[[MqttSession | Publication | None], None],
    ) -> None:
        self._settings = settings
        self._machine = machine
        self._will = will
        self._post = post
        self._tls = _tls_context(settings) if settings.uses_tls else None
        self._closing = threading.Event()
        self._lost = threading.Event()
        self._thread = threading.Thread(target=self._run, name="broker", daemon=True)
        self._wait = 1
        self._said = ""
        self._accepted: bool | None = None  # None until the broker answers a connection.

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._lost.set()
        self._thread.join(5)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._connect()
            except ssl.SSLCertVerificationError as error:
                self._say(
                    f"has a certificate that is not trusted ({error.verify_message}): "
                    "check `ca_file`, `host` and this machine's clock"
                )
            except (OSError, UnicodeError) as error:
                self._say(f"cannot be reached ({error}): check `host`, `port` and `tls`")
            self._closing.wait(self._wait)
            self._wait = min(2 * self._wait, _MAX_WAIT_SECONDS)

    def _connect(self) -> None:
        """Connect, and return when the connection has ended."""
        client = self._client()
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MESSAGE_LIMIT
        self._lost.clear()
        self._accepted = None
        client.connect(*self._settings.address, _KEEPALIVE, clean_start=True, properties=limits)
        client.loop_start()
        if not self._closing.is_set():
            self._lost.wait()
        client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        client.loop_stop()
        self._post(None)

    def _client(self) -> mqtt.Client:
        settings = self._settings
        client = mqtt.Client(
            CallbackAPIVersion.VERSION2,
            f"facegate-{self._machine}",
            protocol=mqtt.MQTTv5,
            reconnect_on_failure=False,
        )
        client.username_pw_set(settings.username, settings.password)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        client.on_socket_open = _no_delay
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_publish = self._on_publish
        client.on_message = lambda _, __, got: self._post(
            Publication(got.topic, bytes(got.payload))
        )
        return client

    def _on_connect(self, client: mqtt.Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        self._accepted = not code.is_failure
        if code.is_failure:
            self._say(f"refuses the connection ({code}): check `username` and `password`")
        else:
            self._wait = 1
            self._say("is connected", logging.INFO)
            self._post(MqttSession(client))

    def _on_disconnect(self, *_: Any) -> None:
        if self._accepted is None:
            self._say("has hung up without answering: check `port` and `tls`")
        elif self._accepted and not self._closing.is_set():
            self._say("has gone, or another service has this machine's ID: trying again")
        self._lost.set()

    def _on_publish(self, _: Any, __: Any, ___: int, code: ReasonCode, *____: Any) -> None:
        if code.is_failure:
            self._say(f"refuses a message ({code}): check its access list for {self._machine}")

    def _say(self, news: str, level: int = logging.WARNING) -> None:
        if news != self._said:
            self._said = news
            log.log(level, "The broker at %s:%d %s", *self._settings.address, news)


def _no_delay(_: mqtt.Client, __: Any, channel: Any) -> None:
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise FleetError(
            f"{settings.ca_file} is not a readable PEM certificate ({error.strerror})",
            "copy the broker's ca.crt there",
        ) from None
