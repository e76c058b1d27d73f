import numpy as np
import pytest
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

from nearkin.errors import InputError
from nearkin.features.images import TEXTURE_FEATURES, texture

RANDOM = np.random.default_rng(0)
IMAGE = (RANDOM.gamma(2, 2, (40, 30)).cumsum(axis=1) % 256).astype(np.uint8)
BYTE = (0, 256)


def test_a_full_mask_matches_scikit_image_and_scipy():
    pairs = graycomatrix(IMAGE // 8, [1], np.arange(4) * np.pi / 4, 32, symmetric=True, normed=True)
    names = {"second_moment": "ASM", "pair_entropy": "entropy"}
    expected = {
        name: graycoprops(pairs, names.get(name, name)).mean() for name in TEXTURE_FEATURES[6:]
    }
    values, shares = IMAGE.ravel() * 1.0, np.bincount(IMAGE.ravel() // 8) / IMAGE.size
    expected |= {
        "mean": values.mean(),
        "sd": values.std(),
        "skewness": stats.skew(values),
        "kurtosis": stats.kurtosis(values),
        "energy": shares @ shares,
        "entropy": stats.entropy(shares),
    }
    assert texture(IMAGE, window=BYTE) == pytest.approx(expected)


@pytest.mark.parametrize("window", [BYTE, None])
def test_pixels_outside_the_mask_change_nothing(window):
    mask = RANDOM.random(IMAGE.shape) < 0.6
    assert texture(IMAGE, mask, window) == texture(np.where(mask, IMAGE, 255), mask, window)


def test_stripes_have_their_known_values():
    found = texture(np.tile([-500, 900], (9, 5)), window=(-100, 300))
    assert (found["mean"], found["sd"], found["kurtosis"], found["energy"]) == (200, 700, -2, 0.5)
    assert found["contrast"] == 31**2 * 3 / 4  # Only vertical pairs are alike.
    assert found["correlation"] == pytest.approx(-0.5, abs=0.01)


def test_a_flat_region():
    found = texture(np.full((7, 7), 0.1))
    ones = ("energy", "homogeneity", "second_moment", "correlation")
    assert found == dict.fromkeys(TEXTURE_FEATURES, 0) | dict.fromkeys(ones, 1) | {"mean": 0.1}


def test_a_volume_pools_the_pairs_within_its_slices():
    volume = np.stack([IMAGE, IMAGE], axis=2)
    assert texture(volume, window=BYTE) == pytest.approx(texture(IMAGE, window=BYTE))


def test_what_a_mask_is_too_small_for_is_missing():
    assert np.isnan([*texture(IMAGE, IMAGE * 0).values()]).all()
    found = texture([[5, 6]], [[1, 0]])
    assert found["mean"] == 5
    assert np.isnan(found["contrast"])


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(InputError, match="shape"):
        texture(IMAGE, IMAGE.T)
