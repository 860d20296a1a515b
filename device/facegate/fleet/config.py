"""fleet.toml: which broker to use, and what Home Assistant may see and do."""

import ipaddress
import stat
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from facegate.fleet import FleetError
from facegate.formats.toml_io import read_toml

INSTALLED = Path("/etc/facegate/fleet.toml")

_Text = Annotated[str, Meta(min_length=1, max_length=1000)]


class BrokerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How to reach the broker. Away from loopback, TLS and a password are needed by default."""

    host: _Text
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: _Text | None = None
    password: _Text | None = None
    ca_file: _Text | None = None
    tls: bool | None = None
    anonymous: bool = False
    prefix: _Text = "facegate"

    def __post_init__(self) -> None:
        _check_prefix(self.prefix)
        if any(mark in self.host for mark in "/ ") or self.host.count(":") == 1:
            raise ValueError("`host` is a name or an address alone: put the port in `port`")
        if self.password and not self.username:
            raise ValueError("`password` needs a `username`")
        if self.ca_file and self.tls is False:
            raise ValueError("`ca_file` has no use with `tls = false`: delete one of them")
        if not (self.password or self.anonymous or self.on_loopback):
            raise ValueError(
                f"{self.host} is another machine, so it needs `username` and `password` "
                "(or `anonymous = true`, if the broker has no accounts)"
            )

    @property
    def on_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    @property
    def uses_tls(self) -> bool:
        return bool(self.ca_file or not self.on_loopback) if self.tls is None else self.tls

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.uses_tls else 1883)


class HomeAssistantSettings(Struct, frozen=True, forbid_unknown_fields=True):
    names: bool = False
    unlock: bool = False
    discovery_prefix: _Text = "homeassistant"

    def __post_init__(self) -> None:
        _check_prefix(self.discovery_prefix)


class FleetConfig(Struct, frozen=True, forbid_unknown_fields=True):
    broker: BrokerSettings
    home_assistant: HomeAssistantSettings | None = None

    def __post_init__(self) -> None:
        if self.home_assistant and self.home_assistant.unlock and not self.broker.password:
            raise ValueError("with `unlock`, the broker needs a `username` and a `password`")


def load_config(path: Path | None) -> FleetConfig:
    path = path or INSTALLED
    if not path.exists():
        raise FleetError(
            f"there is no {path}", "copy it from the hub, where `facegate fleet broker` writes it"
        )
    config = read_toml(path, FleetConfig)
    broker = config.broker
    if broker.password and path.stat().st_mode & stat.S_IROTH:
        raise FleetError(f"{path} holds a password that every user can read", "`chmod o-r` it")
    if broker.ca_file:
        broker = replace(broker, ca_file=str(path.parent / broker.ca_file))
    return replace(config, broker=broker)


def _check_prefix(prefix: str) -> None:
    if any(mark in prefix for mark in "+#$\0") or not all(prefix.split("/")):
        raise ValueError(f"{prefix!r} cannot begin a topic: use words, with / between them")
