"""Write docs/reference/openapi.json from the API's types."""

import json
from pathlib import Path

from facegate.web.app import create_app
from facegate.web.rest.openapi import describe

PATH = Path(__file__).parents[1] / "docs/reference/openapi.json"

if __name__ == "__main__":
    PATH.write_text(json.dumps(describe(create_app(None)), indent=1) + "\n")
