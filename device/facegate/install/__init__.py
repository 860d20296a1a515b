"""Setting a Pi up, and looking after it.

`install.sh` runs before anything is installed, so `system`, `release`, `deploy` and `otp` use the
standard library alone. They build a release, and have that release write its own files (`layout`).
"""
