"""A caller of the REST API, through Flask's test client."""

import secrets

import jsonschema

from facegate.operations.auth import tokens
from facegate.operations.roles import Role
from facegate.web.rest.openapi import describe


class Api:
    """Holds every answer to the status that is expected, and to the OpenAPI description."""

    def __init__(self, console, role=Role.MANAGER, name=None):
        self.app, self.client = console.app, console.stranger()
        self.token = tokens.add(console.roster, name or role, role, actor="test")
        self.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {self.token}"

    def __call__(self, method, path, body=None, status=200, *, etag=None, key=None, **query):
        """`key` is the Idempotency-Key: True for a new one."""
        key = secrets.token_hex() if key is True else key
        headers = {k: v for k, v in (("If-Match", etag), ("Idempotency-Key", key)) if v}
        self.response = response = self.client.open(
            f"/api/v1{path}", method=method, json=body, headers=headers, query_string=query
        )
        assert response.status_code == status, response.text
        self._validate(method, f"/api/v1{path}", response)
        return response.json

    def _validate(self, method, path, response):
        description = describe(self.app)
        name = self.app.url_map.bind("localhost").match(path, method)[0].partition(".")[2]
        described = (each for item in description["paths"].values() for each in item.values())
        [operation] = (each for each in described if each["operationId"] == name)
        answer = operation["responses"][str(response.status_code)]
        if "$ref" in answer:
            answer = description["components"]["responses"]["Error"]
        if response.status_code != 204:
            schema = answer["content"][response.mimetype]["schema"]
            jsonschema.Draft202012Validator(description | schema).validate(response.json)
