import cv2
import numpy as np

from facegate.matching.representations.pixels import Pixels, patch

EYES = [[15, 10], [48, 10]]


def test_the_crop_puts_the_eyes_where_the_paper_does_however_the_head_is_turned():
    frame = np.full((300, 300, 3), 200, np.uint8)
    for eye in [(100, 150), (180, 110)]:
        cv2.circle(frame, eye, 4, (0, 0, 0), -1)
    vector = patch(frame, np.array([(100.0, 150), (180, 110)]))
    (view,) = Pixels(size=(64, 40), eyes=EYES, smoothing=0, virtual=[]).views(
        vector, enrolling=False
    )
    dark = np.argwhere(view.reshape(40, 64) < 0.99)[:, ::-1]
    found = [dark[side].mean(axis=0) for side in (dark[:, 0] < 32, dark[:, 0] > 32)]
    np.testing.assert_allclose(found, EYES, atol=0.5)


def test_virtual_samples_are_equalised_and_the_symmetric_one_is_the_mean_with_the_mirror(faces):
    eyes = np.array([(28.0, 52), (62, 52)])
    vector = patch(cv2.imread(str(faces[1][0])) // 2, eyes)
    virtual = ["shift", "scale", "rotation", "mirror", "symmetric"]
    pixels = Pixels(size=(64, 40), eyes=EYES, smoothing=0.25, virtual=virtual)
    views = pixels.views(vector, enrolling=False)
    assert len(np.unique(views, axis=0)) == 27
    moved, mirrored, symmetric = views.reshape(3, 9, 40, 64)
    np.testing.assert_array_equal(mirrored, moved[..., ::-1])
    np.testing.assert_allclose(symmetric, (moved + mirrored) / 2)
    np.testing.assert_allclose(moved[1, 5:-5, 6:-5], moved[0, 5:-5, 5:-6], atol=0.06)
    np.testing.assert_allclose(
        np.quantile(moved[0], [0, 0.25, 0.75, 1]), [-1, -0.5, 0.5, 1], atol=0.06
    )
