"""Classic ways to weight, select or mix columns, as scikit-learn transformers."""

from nearkin.features.selection.whitening import Whitening

METHODS: dict[str, type] = {"whiten": Whitening}
