"""The state folder: sealed records, the audit log and lockouts, safe across processes."""

from facegate.vault.audit_log import LogEntry, LogFilter
from facegate.vault.lockouts import Lockout
from facegate.vault.records import Records
from facegate.vault.sealing import DamagedRecord, TamperError, VaultError
from facegate.vault.vault import Vault

__all__ = [
    "DamagedRecord",
    "Lockout",
    "LogEntry",
    "LogFilter",
    "Records",
    "TamperError",
    "Vault",
    "VaultError",
]
