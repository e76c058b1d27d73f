import random

import nibabel
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset
from pydicom.uid import CTImageStorage

from nearkin.errors import InputError
from nearkin.files import limits
from nearkin.files.images import CT_WINDOW, Scan, read_mask, read_scan

GREY = np.arange(24 * 24).reshape(24, 24).astype(np.uint8)
MASK = np.zeros((24, 24), bool)
MASK[2:9, 5:20] = True
BLANK = Scan(np.zeros((24, 24, 1)))


def dicom(path, pixels, photometric="MONOCHROME2", **attributes):
    file = Dataset()
    file.SOPClassUID = CTImageStorage
    file.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    for name, value in attributes.items():
        setattr(file, name, value)
    file.save_as(path, enforce_file_format=True)
    return path


def nifti(path, pixels, steps=(1, 1, 1)):
    nibabel.Nifti1Image(pixels, np.diag([*steps, 1])).to_filename(path)
    return path


def picture(path, pixels, mode=None):
    Image.fromarray(pixels).convert(mode).save(path)
    return path


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_colour_becomes_grey(tmp_path, mode):
    scan = read_scan(picture(tmp_path / "scan.png", GREY, mode))
    assert np.array_equal(scan.pixels[:, :, 0], GREY)
    assert (scan.window, scan.spacing) == ((0, 256), None)


def test_sixteen_bits_are_kept(tmp_path):
    scan = read_scan(picture(tmp_path / "scan.png", GREY.astype(np.uint16) * 200))
    assert (scan.pixels.max(), scan.window) == (51_000, (0, 2**16))


def test_a_photo_is_turned_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(GREY[:8]).save(tmp_path / "scan.jpg", exif=exif)
    assert read_scan(tmp_path / "scan.jpg").pixels.shape == (24, 8, 1)


@pytest.mark.parametrize(
    ("name", "colour"),
    [
        ("a.png", [1]),
        ("a.png", [255]),
        ("a.jpg", [255]),
        ("a.png", [0, 0, 1]),
        ("a.png", [0, 0, 0, 99]),
    ],
)
def test_masks_as_drawing_tools_save_them(tmp_path, name, colour):
    pixels = (MASK[:, :, None] * colour).astype(np.uint8).squeeze()
    assert np.array_equal(read_mask(picture(tmp_path / name, pixels), BLANK)[:, :, 0], MASK)


def test_one_label_of_a_mask(tmp_path):
    path = picture(tmp_path / "labels.png", MASK.astype(np.uint8) + 1)
    assert np.array_equal(read_mask(path, BLANK, 2)[:, :, 0], MASK)


def test_a_mask_of_another_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="24 x 8, but its image is 24 x 24"):
        read_mask(picture(tmp_path / "mask.png", GREY[:8]), BLANK)


def test_dicom_is_rescaled_and_has_its_spacing(tmp_path):
    stated = {"RescaleSlope": 2, "RescaleIntercept": -1024, "PixelSpacing": [0.5, 0.7]}
    scan = read_scan(dicom(tmp_path / "IM0001", GREY.astype(np.int16), Modality="CT", **stated))
    assert np.array_equal(scan.pixels[:, :, 0], GREY * 2.0 - 1024)
    assert (scan.window, scan.spacing) == (CT_WINDOW, (0.5, 0.7))


def test_dicom_in_colour_inverted_and_in_frames(tmp_path):
    path = tmp_path / "scan.dcm"
    for pixels, photometric in (np.dstack([GREY] * 3), "RGB"), (255 - GREY, "MONOCHROME1"):
        scan = read_scan(dicom(path, pixels, photometric))
        assert np.array_equal(scan.pixels[:, :, 0], GREY)
        assert scan.window == (0, 256)
    scan = read_scan(dicom(path, np.stack([GREY, GREY.T])))
    assert np.array_equal(scan.pixels, np.dstack([GREY, GREY.T]))


def test_nifti_with_air_is_ct_and_other_volumes_have_no_fixed_scale(tmp_path):
    volume = np.dstack([MASK, MASK]).astype(np.int16) * 1040
    scan = read_scan(nifti(tmp_path / "ct.nii.gz", volume - 1000, (0.5, 0.75, 3)))
    assert (scan.pixels.max(), scan.window, scan.spacing) == (40, CT_WINDOW, (0.5, 0.75))
    assert read_scan(nifti(tmp_path / "mri.nii", volume)).window is None


def test_a_mask_is_laid_as_its_image_lies_in_the_patient(tmp_path):
    scan = read_scan(dicom(tmp_path / "a.dcm", GREY, ImageOrientationPatient=[1, 0, 0, 0, 1, 0]))
    as_itk_saves = nifti(tmp_path / "itk.nii", MASK.T.astype(np.uint8), (-1, -1, 1))
    as_dcm2niix_saves = nifti(tmp_path / "las.nii", MASK.T[:, ::-1].astype(np.uint8), (-1, 1, 1))
    for path in as_itk_saves, as_dcm2niix_saves:
        assert np.array_equal(read_mask(path, scan)[:, :, 0], MASK)


def test_a_volume_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 100)
    with pytest.raises(InputError, match="limit"):
        read_scan(nifti(tmp_path / "large.nii", GREY))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("save", "name"), [(picture, "a.png"), (dicom, "a.dcm"), (nifti, "a.nii")])
def test_a_damaged_file_is_named(tmp_path, save, name):
    path = save(tmp_path / name, GREY)
    for damaged in b"", path.read_bytes()[:-60], random.Random(0).randbytes(500):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=name):
            read_scan(path)
