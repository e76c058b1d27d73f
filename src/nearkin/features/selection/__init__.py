"""Classic ways to weight, select or mix columns, as scikit-learn transformers."""

from nearkin.features.selection.rough_sets import RoughSetReduction
from nearkin.features.selection.sequential import BackwardSelection, ForwardSelection
from nearkin.features.selection.weights import LeaveOneFeatureOut, WeightSearch
from nearkin.features.selection.whitening import Whitening

METHODS: dict[str, type] = {
    "leave_one_out": LeaveOneFeatureOut,
    "weight_search": WeightSearch,
    "duch": WeightSearch,
    "forward": ForwardSelection,
    "backward": BackwardSelection,
    "rough_set": RoughSetReduction,
    "whiten": Whitening,
}

__all__ = [
    "METHODS",
    "BackwardSelection",
    "ForwardSelection",
    "LeaveOneFeatureOut",
    "RoughSetReduction",
    "WeightSearch",
    "Whitening",
]
