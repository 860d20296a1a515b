import io
import pickle

import pytest

from facegate_trainer.networks import minifasnet


def test_a_weights_file_cannot_call_anything():
    stream = io.BytesIO()
    pickle.dump(print, stream)
    with pytest.raises(pickle.UnpicklingError, match=r"builtins\.print"):
        minifasnet.rebuild(stream.getvalue())
