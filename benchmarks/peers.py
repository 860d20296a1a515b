"""The open-source pipelines that facegate is timed against, each as its own docs use it."""

import warnings

import cv2
import numpy as np

from facegate.runtime import Network
from facegate.vision.align import similarity

ARCFACE_POINTS = np.array(
    [(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)]
)


def face_recognition_check(enrolled):
    with warnings.catch_warnings(action="ignore"):  # It imports pkg_resources.
        import face_recognition

    def encode(frame):
        return face_recognition.face_encodings(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))

    known = encode(enrolled)[0]
    return lambda frame: face_recognition.compare_faces(encode(frame), known)


def yunet_mobilefacenet_check(enrolled, weights):
    """YuNet at 320×240, then MobileFaceNet on the face and its mirror. It has no spoof check."""
    detector = cv2.FaceDetectorYN.create(str(weights / "yunet_n_dynamic.onnx"), "", (320, 240), 0.6)
    network = Network((weights / "MobileFaceNet.tflite").read_bytes())

    def encode(frame):
        _, found = detector.detect(cv2.resize(frame, (320, 240)))
        matrix = similarity(found[0, 4:14].reshape(5, 2) * 2, ARCFACE_POINTS)
        crop = cv2.cvtColor(cv2.warpAffine(frame, matrix, (112, 112)), cv2.COLOR_BGR2RGB)
        crop = (crop - np.float32(127.5)) / 128
        vector = network(crop, cv2.flip(crop, 1))[0].sum(axis=0)
        return vector / np.linalg.norm(vector)

    known = encode(enrolled)
    return lambda frame: encode(frame) @ known > 0.5
