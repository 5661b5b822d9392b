"""Checking an uploaded image, and reducing it to what is stored."""

import warnings
from io import BytesIO
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from askwell.errors import InvalidInput, TooLarge
from askwell.settings import Settings

LONGEST_SIDE = 512
"""Enough for a page, and for encoders, which mostly read 224 pixels a side."""
THUMBNAIL_SIDE = 8
_LONGEST_LOSSLESS_SIDE = 128
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM")
"""Named, since Pillow would hand some other formats to outside programs."""


class StoredImage(NamedTuple):
    """An uploaded image as it is stored, with its thumbnail."""

    file: bytes
    """A PNG or JPEG of our own writing: upright, in RGB, and without the original's metadata."""
    thumbnail: NDArray[np.uint8]
    """Flat: `THUMBNAIL_SIDE` squared pixels of three colours."""


def reduce_image(content: bytes, name: str, settings: Settings) -> StoredImage:
    """Raise `InvalidInput` or `TooLarge`, naming the file, unless it is a usable image."""
    try:
        with warnings.catch_warnings(action="ignore"):
            original = Image.open(BytesIO(content), formats=_FORMATS)
            # Only the header has been read so far, and a JPEG can be decoded at a smaller scale.
            original.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            if original.width * original.height > settings.max_image_pixels:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(original, in_place=True)
            image = _in_rgb(original)
    except Image.DecompressionBombError:
        limit = f"{settings.max_image_pixels:,} pixels, which is the limit"
        raise TooLarge(f"{name!r} has more than {limit} (ASKWELL_MAX_IMAGE_PIXELS)") from None
    except Exception:  # Decoders raise many kinds for damaged input.
        message = f"{name!r} is damaged, or is not an image in one of {', '.join(_FORMATS)}"
        raise InvalidInput.at("file", f"{message}; convert or remove it") from None

    file = BytesIO()
    image.save(file, "PNG" if max(image.size) <= _LONGEST_LOSSLESS_SIDE else "JPEG", quality=90)
    thumbnail = image.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX)
    return StoredImage(file.getvalue(), np.asarray(thumbnail).ravel())


def _in_rgb(image: Image.Image) -> Image.Image:
    """At most `LONGEST_SIDE` across, with white behind whatever is transparent."""
    is_deep = image.mode.startswith(("I", "F"))
    mode = "F" if is_deep else "RGBA" if image.has_transparency_data else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    if is_deep:  # Converting would turn every value above 255 white.
        values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
        stretched = (values - values.min()) / (np.ptp(values) or 1)
        image = Image.fromarray(np.round(255 * stretched).astype(np.uint8))
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
