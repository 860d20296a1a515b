"""Reading a TOML file into a typed struct."""

from facegate.files import read_toml

__all__ = ["read_toml"]
