"""Which rows to keep: condensing, editing and clustering, as imbalanced-learn samplers."""

from nearkin.prototypes.clusters import Clusters
from nearkin.prototypes.condensing import Hart
from nearkin.prototypes.density import Density
from nearkin.prototypes.editing import MultiEdit, Wilson
from nearkin.prototypes.generalized import GeneralizedInstances
from nearkin.prototypes.genetic import Genetic
from nearkin.prototypes.reducer import Reducer

METHODS: dict[str, type[Reducer]] = {
    "hart": Hart,
    "wilson": Wilson,
    "multiedit": MultiEdit,
    "genetic": Genetic,
    "clusters": Clusters,
    "density": Density,
    "gis": GeneralizedInstances,
}

__all__ = [
    "METHODS",
    "Clusters",
    "Density",
    "GeneralizedInstances",
    "Genetic",
    "Hart",
    "MultiEdit",
    "Reducer",
    "Wilson",
]
