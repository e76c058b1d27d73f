"""Naive Bayes, kNN and an SVM on three tables: one split, and then twenty.

nearkin compare wine.csv iris.csv cancer.csv --methods naive_bayes,knn,svm \
    --scale none --split 75:25
"""

from sklearn import datasets
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from nearkin import KNeighborsClassifier, TableKNNClassifier
from nearkin.studies.compare import compare
from nearkin.studies.experiment import Experiment

TABLES = {
    "wine": datasets.load_wine,
    "iris": datasets.load_iris,
    "cancer": datasets.load_breast_cancer,
}
MODELS = {
    "NB": GaussianNB(),
    "kNN": KNeighborsClassifier(),
    "SVM": SVC(),
    "z-scored kNN": TableKNNClassifier(scale="zscore"),
    "z-scored SVM": make_pipeline(StandardScaler(), SVC()),
}

for name, load in TABLES.items():
    result = compare(Experiment.of(*load(return_X_y=True), split="75:25x20"), MODELS)
    first = [entry.folds[0] for entry in result.entries]
    print(f"{name}, right of {first[0].tested}:", *(round(f.score * f.tested) for f in first))
    for entry in result.entries:
        print(f"  {entry.name:13} mean of 20 splits {entry.score.value:.1%}, sd {entry.sd:.1%}")
