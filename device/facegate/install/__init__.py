"""Installing, upgrading and checking facegate on a Pi.

`install.sh` runs before anything is installed, so `deploy`, `first_run`, `packages` and `otp` use
the standard library alone. `deploy` builds a release, and has it write its own `system_files`.
"""
