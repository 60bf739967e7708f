"""Tells the format of an image or a sound from its first bytes."""

import base64
import re

_BASE64_READ = 256

# How each format starts, and the names that it goes by. The first name is the usual one.
_FORMATS = {
    rb"\x89PNG\r\n\x1a\n": ("image/png", "image/apng", "image/x-png", "image/vnd.mozilla.apng"),
    rb"\xff\xd8\xff": ("image/jpeg", "image/jpg", "image/pjpeg"),
    rb"GIF8[79]a": ("image/gif",),
    rb"RIFF....WEBP": ("image/webp",),
    rb"BM....\0\0\0\0": ("image/bmp", "image/x-bmp", "image/x-ms-bmp"),
    rb"II\*\0|MM\0\*": ("image/tiff", "image/tif"),
    rb"....ftypavi[fs]": ("image/avif",),
    rb"....ftyphei[cx]": ("image/heic",),
    rb"\s*(<\?xml[^>]*>\s*)?<svg\b": ("image/svg+xml",),
    rb"(?i)\s*<(!doctype )?html\b": ("text/html",),
    rb"%PDF-": ("application/pdf",),
    rb"RIFF....WAVE": ("audio/wav", "audio/x-wav", "audio/wave", "audio/vnd.wave"),
    rb"ID3[\2-\4]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": ("audio/mpeg", "audio/mp3"),
    rb"OggS": ("audio/ogg", "audio/opus", "audio/vorbis"),
    rb"fLaC": ("audio/flac", "audio/x-flac"),
    rb"\x1a\x45\xdf\xa3": ("audio/webm",),
    rb"....ftypM4A ": ("audio/mp4", "audio/m4a", "audio/x-m4a"),
}
KNOWN_TYPES = frozenset(name for names in _FORMATS.values() for name in names)


def types_of_data(encoded: str) -> tuple[str, ...]:
    """Return the media types that fit base64 data, or none if its format is not known."""
    start = "".join(encoded[:_BASE64_READ].split())
    try:
        head = base64.b64decode(start[: len(start) // 4 * 4], b"-_", validate=True)
    except ValueError:
        return ()
    return next((names for sign, names in _FORMATS.items() if re.match(sign, head, re.DOTALL)), ())
