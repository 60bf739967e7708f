"""Draws a server's image on a terminal. This is imported only once there is one to draw."""

import re
import warnings
from base64 import b64encode
from io import BytesIO

from PIL import Image, ImageOps, UnidentifiedImageError
from rich.color import Color
from rich.console import COLOR_SYSTEMS, Console
from rich.style import Style

from mcpprobe.render.graphics import GraphicsProtocol, graphics_of

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_MOST_PIXELS = 40_000_000
_ROWS_FOR_TEXT = 2
_LARGEST_SIXEL = 1000
"""xterm crops an image beyond this many pixels a side."""
_KITTY_CHUNK = 4096


class NotDrawn(Exception):
    """The message says why."""


def draw(data: bytes, console: Console) -> str:
    """Return what shows the image, made to fit the window. Raise NotDrawn if it is not usable."""
    image = _open(data)
    protocol, (cell_width, cell_height) = graphics_of(console.file.fileno())
    width = console.width * cell_width
    height = max(console.height - _ROWS_FOR_TEXT, 1) * cell_height
    if protocol is GraphicsProtocol.SIXEL:
        width, height = min(width, _LARGEST_SIXEL), min(height, _LARGEST_SIXEL)
    image.thumbnail((width, height))
    # A chart with no background mostly has black text, which a dark terminal would hide.
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if protocol is GraphicsProtocol.SIXEL:
        # The library's public renderables query the terminal on import, and eat keystrokes.
        from textual_image._sixel import image_to_sixels

        # The encoder assumes that defining a colour also selects it. xterm needs both commands.
        return re.sub(r"(#\d+);2;\d+;\d+;\d+", r"\g<0>\1", image_to_sixels(image)) + "\n"
    return _for_kitty(image) if protocol is GraphicsProtocol.KITTY else _half_blocks(image, console)


def _open(data: bytes) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = _MOST_PIXELS
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        try:
            image = ImageOps.exif_transpose(Image.open(BytesIO(data), formats=_FORMATS))
            if image.mode == "I;16":  # Pillow would clip 16-bit grey to white.
                image = image.point(lambda grey: grey / 256)
            return image.convert("RGBA")
        except (Image.DecompressionBombWarning, Image.DecompressionBombError):
            raise NotDrawn(f"it has over {_MOST_PIXELS:,} pixels") from None
        except UnidentifiedImageError:
            raise NotDrawn("it is no PNG, JPEG, GIF or WebP") from None
        except Exception:  # Pillow's decoders raise many kinds.
            raise NotDrawn("it is damaged") from None


def _for_kitty(image: Image.Image) -> str:
    image.save(png := BytesIO(), "PNG", compress_level=1)
    text = b64encode(png.getvalue()).decode()
    commands = (
        f"\x1b_G{'' if at else 'a=T,f=100,q=2,'}m={at + _KITTY_CHUNK < len(text):d};"
        f"{text[at : at + _KITTY_CHUNK]}\x1b\\"
        for at in range(0, len(text), _KITTY_CHUNK)
    )
    return "".join(commands) + "\n"


def _half_blocks(image: Image.Image, console: Console) -> str:
    """Each character shows two pixels: one as its colour, and the one below as its background."""
    pixels, system = image.tobytes(), COLOR_SYSTEMS[console.color_system or "standard"]

    def colour(x: int, y: int) -> Color | None:
        at = 3 * (y * image.width + x)
        return Color.from_rgb(*pixels[at : at + 3]) if y < image.height else None

    def character(x: int, y: int) -> str:
        return Style(color=colour(x, y), bgcolor=colour(x, y + 1)).render("▀", color_system=system)

    rows = range(0, image.height, 2)
    return "".join("".join(character(x, y) for x in range(image.width)) + "\n" for y in rows)
