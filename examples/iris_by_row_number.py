"""Iris with every third row held out: right answers at each k, and kNN beside fuzzy ID3.

nearkin sweep iris.csv --scale none --split every:3
nearkin compare iris.csv --scale none --split every:3 --methods knn,fuzzy_id3 --rules
"""

from sklearn.datasets import load_iris

from nearkin import FuzzyID3Classifier, KNeighborsClassifier
from nearkin.studies.compare import compare
from nearkin.studies.experiment import Experiment
from nearkin.studies.sweep import sweep

experiment = Experiment.of(*load_iris(return_X_y=True), split="every:3")

curve = sweep(experiment, KNeighborsClassifier(), range(1, 16))
print("k:          ", *(f"{k:2}" for k in curve.ks))
print("Right of 50:", *(round(50 * score) for score in curve.scores))

models = {"5-NN": KNeighborsClassifier(), "Fuzzy ID3": FuzzyID3Classifier()}
for entry in compare(experiment, models).entries:
    print(
        f"{entry.name}: {entry.training_score:.0%} of training rows, "
        f"{entry.score.value:.0%} of test rows, {entry.stored:.0f} "
        f"{'rules' if entry.rules else 'rows'} stored"
    )
