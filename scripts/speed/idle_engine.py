"""A no-op engine, for measuring the overhead of `acopbench run`."""

from PIL.Image import Image


def read(image: Image) -> str:
    return f"{image.width} by {image.height}"
