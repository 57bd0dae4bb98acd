import io

import numpy
from PIL import Image


def gradient() -> bytes:
    pixels = numpy.arange(256, dtype=numpy.uint8).reshape(16, 16)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()
