import cv2
import numpy as np


def sample() -> bytes:
    canvas = np.zeros((120, 160, 3), np.uint8)
    cv2.circle(canvas, (80, 60), 50, (0, 0, 255), -1)
    return cv2.imencode(".jpg", canvas)[1].tobytes()


def prepare(data: bytes) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    image = cv2.cvtColor(cv2.resize(image, (32, 32)), cv2.COLOR_BGR2RGB)
    return image.transpose(2, 0, 1)[None].astype(np.float32) / 255
