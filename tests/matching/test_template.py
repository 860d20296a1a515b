import msgspec
import pytest

from facegate.errors import BundleError
from facegate.matching.template import Template


@pytest.mark.parametrize("later", [[99], [99, {"another": "layout"}], [99, *range(20)]])
def test_a_template_of_a_later_layout_says_upgrade(later):
    with pytest.raises(BundleError, match="upgrade facegate"):
        Template.parse(msgspec.msgpack.encode(later))
