import numpy as np
import pytest
from skimage.measure import regionprops

from nearkin.features.images import shape


def ellipse(down, across):
    rows, columns = np.ogrid[-110:110, -110:110]
    return (rows / down) ** 2 + (columns / across) ** 2 <= 1


def test_a_disc():
    found = shape(ellipse(50, 50))
    known = {"area": np.pi * 2500, "perimeter": np.pi * 100, "circularity": 1, "axis_ratio": 1}
    known |= {"solidity": 1, "extent": np.pi / 4, "hu1": 1 / (2 * np.pi), "eccentricity": 0}
    assert {name: found[name] for name in known} == pytest.approx(known, rel=0.025, abs=1e-6)
    assert found["circularity"] == pytest.approx(1, abs=0.02)


def test_an_ellipse():
    found = shape(ellipse(60, 100))
    assert (found["axis_ratio"], found["eccentricity"]) == pytest.approx((0.6, 0.8), abs=0.005)


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (1.0, 0.5), (0.25, 0.4)])
def test_lengths_are_in_millimetres_whatever_the_pixels_shape(spacing):
    found = shape(ellipse(25 / spacing[0], 25 / spacing[1]), spacing)
    assert found["area"] == pytest.approx(np.pi * 625, rel=0.01)
    assert found["perimeter"] == pytest.approx(np.pi * 50, rel=0.02)
    assert found["axis_ratio"] == pytest.approx(1, abs=0.01)


def test_only_the_largest_component_of_the_best_slice_counts():
    corner = np.zeros((220, 220), np.uint8)
    corner[20:90, 20:40] = corner[70:90, 20:70] = 1
    [region] = regionprops(corner)
    speckled = corner.copy()
    speckled[200:205, 200:205] = 1
    found = shape(np.stack([ellipse(9, 9), speckled, corner * 0], axis=2))
    assert (found["area"], found["extent"]) == (2000, 2000 / 3500)
    assert [found[f"hu{n}"] for n in range(1, 8)] == pytest.approx(region.moments_hu)
    assert (found["perimeter"], found["solidity"]) == pytest.approx(
        (region.perimeter_crofton, region.solidity)
    )


def test_a_single_pixel_has_a_shape_and_an_empty_mask_none():
    assert np.isfinite([*shape([[1]], (1, 3)).values()]).all()
    assert np.isnan([*shape([[0]]).values()]).all()
