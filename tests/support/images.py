"""Made-up images."""

import io

import numpy as np
from PIL import Image


def picture(colour=(90, 90, 90), size=(12, 12), mode="RGB", format="PNG", **options):
    """The file of an image in one colour."""
    file = io.BytesIO()
    Image.new(mode, size, colour).save(file, format, **options)
    return file.getvalue()


def write_class_folders(folder, each=12, unlabelled=0):
    """Reddish and bluish images in folders of those names, and some of each in no class."""
    generator = np.random.default_rng(0)
    for name, count in (("red", each), ("blue", each), ("unlabelled", unlabelled)):
        (folder / name).mkdir(parents=True)
        for at in range(count):
            colour = generator.integers(80, size=3)
            colour[{"red": 0, "blue": 2}.get(name, at % 2 * 2)] += 170
            (folder / name / f"{at}.png").write_bytes(picture(tuple(colour.tolist())))
    return folder
