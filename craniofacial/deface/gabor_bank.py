"""The coronal depth map of a head, and its Gabor space."""

import numpy as np
from scipy import fft, ndimage

from craniofacial.arrays import Floats, Ints
from craniofacial.deface.features import coronal_depth_map
from craniofacial.errors import Refusal
from craniofacial.surface.depth import DepthMap
from craniofacial.surface.mesh import Mesh

WAVELENGTHS = (8.0, 11.3, 16.0, 22.6, 32.0)  # in pixels, which are millimetres
ORIENTATIONS = 8  # a change to the bank needs a new version of the detector's file
_WIDTH = 0.35  # of each wavelet's envelope, as a standard deviation in wavelengths
_NEIGHBOURHOOD = np.mgrid[-4:5:4, -4:5:4].reshape(2, -1)
FEATURES = _NEIGHBOURHOOD.shape[1] * 2 * len(WAVELENGTHS) * ORIENTATIONS
_HALF_RESPONSE = 0.01  # responses level off past this, so that the head's outline cannot drown an eyelid
_MARGIN = 24
_HEAD_HEIGHT = 300


def head_depth_map(skin: Mesh) -> DepthMap:
    """The coronal depth map at 1 mm of a skin as it lay in the scanner, without the body below the head."""
    view = coronal_depth_map(skin)
    if min(view.depths.shape) < 20:
        raise Refusal("The scan is too small to show a face.")
    return DepthMap(view.depths[-_HEAD_HEIGHT:], view.xs, view.ys[-_HEAD_HEIGHT:])


def gabor_space(depths: Floats) -> Floats:
    """(rows, columns, 80): the even and the odd response of each of the 40 wavelets, with large ones compressed."""
    nearest = ndimage.distance_transform_edt(np.isnan(depths), return_distances=False, return_indices=True)
    padded = np.pad(depths[tuple(nearest)].astype(np.float32), _MARGIN, mode="edge")
    shape = tuple(map(fft.next_fast_len, padded.shape))
    padded = np.pad(padded, [(0, full - size) for full, size in zip(shape, padded.shape, strict=True)], mode="edge")
    responses = fft.ifft2(fft.fft2(padded) * _bank(shape), overwrite_x=True)
    responses = responses[:, _MARGIN : _MARGIN + depths.shape[0], _MARGIN : _MARGIN + depths.shape[1]]
    responses = responses / (np.abs(responses) + np.float32(_HALF_RESPONSE))
    return np.ascontiguousarray(np.moveaxis(responses, 0, -1)).view(np.float32)


def _bank(shape: tuple[int, ...]) -> Floats:
    """The wavelets' spectra (40, rows, columns), scaled so that every scale answers a slope alike."""
    v, u = (fft.fftfreq(size).astype(np.float32) for size in shape)
    spectra = []
    for wavelength in WAVELENGTHS:
        sharpness = 2 * (np.pi * _WIDTH * wavelength) ** 2
        level = np.outer(np.exp(-sharpness * v**2), np.exp(-sharpness * (u**2 + wavelength**-2)))
        for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
            across, up = float(np.cos(angle)) / wavelength, float(np.sin(angle)) / wavelength
            wave = np.outer(np.exp(-sharpness * (v - up) ** 2), np.exp(-sharpness * (u - across) ** 2))
            spectra.append((wave - level) / wavelength)
    return np.array(spectra)


def neighbourhoods(space: Floats, pixels: Ints) -> Floats:
    """(n, FEATURES): the Gabor space around each pixel (n, 2), given as column and row."""
    rows = np.clip(pixels[:, 1:] + _NEIGHBOURHOOD[0], 0, space.shape[0] - 1)
    columns = np.clip(pixels[:, :1] + _NEIGHBOURHOOD[1], 0, space.shape[1] - 1)
    return space[rows, columns].reshape(len(pixels), FEATURES)
