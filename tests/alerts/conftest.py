from tests.support.fixtures import roster, state  # noqa: F401
from tests.support.receivers import hook, https, mail  # noqa: F401
