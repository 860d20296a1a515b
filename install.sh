#!/bin/sh
# Install facegate on a Raspberry Pi from this checkout: sudo ./install.sh
set -eu
checkout=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
PYTHONPATH="$checkout/device" exec python3 -B -m facegate install --from "$checkout" "$@"
