from tests.support.fixtures import facegate, people, roster, state

__all__ = ["facegate", "people", "roster", "state"]
