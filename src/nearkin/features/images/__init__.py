"""Scans to points: the texture inside a mask, and the mask's shape."""

from nearkin.features.images.shapes import SHAPE_FEATURES, shape
from nearkin.features.images.textures import TEXTURE_FEATURES, texture

__all__ = ["SHAPE_FEATURES", "TEXTURE_FEATURES", "shape", "texture"]
