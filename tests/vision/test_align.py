import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.vision import align


@given(st.floats(-3, 3), st.floats(0.2, 5), st.floats(-100, 100))
def test_alignment_recovers_any_similarity(angle, scale, shift):
    points = np.array([(10.0, 20), (50, 22), (30, 60)])
    matrix = cv2.getRotationMatrix2D((shift, 0), np.degrees(angle), scale)
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    assert align.similarity(points, moved) == pytest.approx(matrix, abs=1e-6)


def test_shrinking_a_large_face_neither_aliases_nor_shifts_it():
    frame = np.zeros((900, 900), np.uint8)
    frame[:, ::2] = 200
    frame[:, 450:] += 50
    crop = align.crop(frame, align.square((449.5, 449.5), 400, 0, 100), (100, 100))
    assert np.unique(crop[:, :49]).tolist() == [100]
    assert np.unique(crop[:, 51:]).tolist() == [150]
