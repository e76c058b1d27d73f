"""Scans and masks: PNG, JPEG, DICOM and NIfTI, as stacks of grey slices."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.extras import require
from nearkin.files import limits

CT_WINDOW = (-100.0, 300.0)  # Soft tissue, in Hounsfield units.
_PICTURE_FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
_LUMA = np.array([0.299, 0.587, 0.114])
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}


@dataclass(frozen=True)
class Scan:
    """Pixels, and what the file says of them."""

    pixels: NDArray[Any]  # (rows, columns, slices).
    window: tuple[float, float] | None = (
        None  # The range of grey, if the values have a fixed scale.
    )
    spacing: tuple[float, float] | None = None  # Millimetres between rows, and between columns.
    axes: NDArray[np.float64] | None = None  # Column i is where axis i points in the patient (RAS).


def read_scan(path: Path) -> Scan:
    """Read an image. Colour becomes grey, and CT comes in Hounsfield units."""
    return _read(path, _picture)


def read_mask(path: Path, scan: Scan, value: int | None = None) -> NDArray[np.bool_]:
    """Read the mask of `scan`: its pixels that are not zero, or those equal to `value`."""
    mask = _read(path, _drawing)
    pixels = mask.pixels
    if mask.axes is not None and scan.axes is not None:
        pixels = _turned(pixels, mask.axes, scan.axes)
    if pixels.shape != scan.pixels.shape:
        raise InputError(
            f"The mask {path.name} is {_size(pixels)}, but its image is {_size(scan.pixels)}. "
            "Save the mask at the image's size."
        )
    return pixels > 0 if value is None else pixels == value


def _size(pixels: NDArray[Any]) -> str:
    rows, columns, slices = pixels.shape
    return f"{columns} x {rows}" + f" x {slices}" * (slices > 1)


def _turned(pixels: NDArray[Any], axes: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
    """Lay a volume as another lies. Tools save a mask with its axes in their own order."""
    turning = require("nibabel.orientations", "images", "Reading a mask")
    start, end = (turning.io_orientation(np.pad(each, (0, 1))) for each in (axes, wanted))
    if np.isnan(start).any() or np.isnan(end).any():
        return pixels
    return turning.apply_orientation(pixels, turning.ornt_transform(start, end))


def _read(path: Path, from_picture: Callable[[Any], Scan]) -> Scan:
    try:
        with path.open("rb") as file:
            start = file.read(132)
        name = path.name.lower()
        if name.endswith((".nii", ".nii.gz")):
            return _nifti(path)
        if start[128:] == b"DICM" or name.endswith(".dcm"):
            return _dicom(path)
        pictures = require("PIL.Image", "images", "Reading an image")
        with pictures.open(path, formats=_PICTURE_FORMATS) as picture:
            require("PIL.ImageOps", "images", "Reading an image").exif_transpose(
                picture, in_place=True
            )
            return from_picture(picture)
    except InputError:
        raise
    except Exception as error:  # Each of the libraries has many errors of its own for damage.
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".:")
        raise InputError(
            f"Cannot read {path} as PNG, JPEG, DICOM or NIfTI ({reason}). Save it again."
        ) from error


def _picture(picture: Any) -> Scan:
    if picture.mode.startswith("I;16"):
        return Scan(np.atleast_3d(picture), (0, 2**16))
    if picture.mode in ("I", "F"):
        return Scan(np.atleast_3d(picture))
    return Scan(np.atleast_3d(picture.convert("L")), (0, 2**8))


def _drawing(picture: Any) -> Scan:
    """A mask as drawing tools save it: grey, in any colour, or on a clear background."""
    pixels = np.asarray(picture)
    if picture.has_transparency_data:
        opaque = np.asarray(picture.convert("RGBA"))[..., 3] > 0
        if not opaque.all():
            return Scan(np.atleast_3d(pixels * opaque if picture.mode == "P" else opaque))
    if pixels.ndim == 3:
        pixels = np.asarray(picture.convert("RGB")).max(axis=2)
    if picture.format == "JPEG":  # Compression scatters faint pixels round every edge.
        pixels = pixels > pixels.max() / 2
    return Scan(np.atleast_3d(pixels))


def _dicom(path: Path) -> Scan:
    pydicom = require("pydicom", "images", "Reading DICOM")
    file = pydicom.dcmread(path, force=True)
    _check_size(path, (file.Rows, file.Columns, int(file.get("NumberOfFrames") or 1)))
    pixels = file.pixel_array
    if file.get("PhotometricInterpretation") == "PALETTE COLOR":
        pixels = pydicom.pixels.apply_color_lut(pixels, file)[..., :3]
    window = (0, 2**8) if pixels.dtype == np.uint8 else None
    if pixels.shape[-2:] != (file.Rows, file.Columns) or file.get("SamplesPerPixel", 1) > 1:
        pixels = (pixels @ _LUMA).round()
    if file.get("PhotometricInterpretation") == "MONOCHROME1":  # Its low values are white.
        pixels = ~pixels if file.PixelRepresentation else 2**file.BitsStored - 1 - pixels
    pixels = np.moveaxis(pixels.reshape(-1, file.Rows, file.Columns), 0, 2)
    slopes, intercepts = _stated(file, "RescaleSlope"), _stated(file, "RescaleIntercept")
    if any(slope != 1 for slope in slopes) or any(intercepts):
        pixels = pixels * np.array(slopes or [1], float) + np.array(intercepts or [0], float)
        window = None
    scan = Scan(pixels, CT_WINDOW if file.get("Modality") == "CT" else window)
    if spacings := _stated(file, "PixelSpacing") or _stated(file, "ImagerPixelSpacing"):
        scan = replace(scan, spacing=_spacing(*spacings[0]))
    if directions := _stated(file, "ImageOrientationPatient"):
        across, down = np.reshape(list(directions[0]), (2, 3)) * [-1, -1, 1]  # LPS to RAS.
        places = np.array(_stated(file, "ImagePositionPatient") or [[0, 0, 0]]) * [-1, -1, 1]
        onward = places[-1] - places[0] if len(places) > 1 else np.cross(across, down)
        scan = replace(scan, axes=np.column_stack([down, across, onward]).astype(float))
    return scan


def _stated(file: Any, keyword: str) -> list[Any]:
    """A DICOM attribute's one value or, in a file of several frames, perhaps one for each."""
    if file.get(keyword) is not None:
        return [file.get(keyword)]
    frames = (
        *file.get("SharedFunctionalGroupsSequence", ()),
        *file.get("PerFrameFunctionalGroupsSequence", ()),
    )
    return [item.value for frame in frames for item in frame.iterall() if item.keyword == keyword]


def _nifti(path: Path) -> Scan:
    file = require("nibabel", "images", "Reading NIfTI").load(path)
    _check_size(path, file.shape)
    if math.prod(file.shape[3:]) > 1:
        raise InputError(f"{path.name} holds a series of volumes. Save the one to measure alone.")
    pixels = np.asarray(file.dataobj).reshape((*file.shape, 1)[:3])
    header = file.header
    unit = _MILLIMETRES.get(header.get_xyzt_units()[0], 1.0)
    placed = header["sform_code"] or header["qform_code"]
    return Scan(
        pixels,
        (0, 2**8) if pixels.dtype == np.uint8 else CT_WINDOW if _shows_air(pixels) else None,
        _spacing(*np.multiply(header.get_zooms()[:2], unit)),
        file.affine[:3, :3] if placed else None,
    )


def _shows_air(pixels: NDArray[Any]) -> bool:
    """NIfTI does not name its modality, but only CT has much of the picture near -1000."""
    sample = pixels[::2, ::2, :: 1 + pixels.shape[2] // 8]
    return bool(np.mean((sample > -1100) & (sample < -900)) > 0.01)


def _spacing(down: float, across: float) -> tuple[float, float] | None:
    sound = all(0 < step < math.inf for step in (down, across)) and 0.01 < down / across < 100
    return (float(down), float(across)) if sound else None


def _check_size(path: Path, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > limits.IMAGE_PIXELS:
        raise InputError(
            f"{path.name} has {math.prod(shape):,} pixels, and the limit is "
            f"{limits.IMAGE_PIXELS:,}. Crop it to the organ."
        )
