"""Setting a Pi up, and looking after it.

`install.sh` runs before anything is installed, so `deploy` and `otp` use the standard library
alone. `deploy` builds a release, and has that release write its own files (`layout`).
"""
