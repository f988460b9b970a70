"""A pydicom decoder plugin for JPEG, lossless JPEG and JPEG-LS, from imagecodecs.

pydicom's own plugins for lossless JPEG are under the GPL, or bring a GDCM that clashes with Slicer's.
"""

from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

_LABEL = "craniofacial"
_SYNTAXES = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)


def plugin_for(syntax: uid.UID) -> str:
    """The `decoding_plugin` for a transfer syntax: this one, or "" for pydicom's choice."""
    if syntax not in _SYNTAXES:
        return ""
    if _LABEL not in get_decoder(syntax).available_plugins:
        get_decoder(syntax).add_plugin(_LABEL, (__name__, "decode_frame"))
    return _LABEL


def is_available(syntax: str) -> bool:
    """pydicom asks this of every plugin."""
    return syntax in _SYNTAXES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    import imagecodecs

    is_ls = runner.transfer_syntax in uid.JPEGLSTransferSyntaxes
    pixels = imagecodecs.jpegls_decode(source) if is_ls else imagecodecs.jpeg_decode(source)
    return bytes(pixels.astype(f"<u{runner.bits_allocated // 8}", copy=False).tobytes())
