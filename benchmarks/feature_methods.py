"""What each feature method does for a 5-NN vote, and how long it takes.

    python benchmarks/feature_methods.py

Accuracy is over 5 folds, with the method fitted inside each. Time is for one fit on one thread.
"""

import time

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from nearkin import KNeighborsClassifier
from nearkin.features.selection import METHODS


def main() -> None:
    wine, growers = load_wine(return_X_y=True)
    noisy = np.hstack([wine, np.random.default_rng(0).normal(size=(len(wine), 50))])
    tables = [(wine, growers), (noisy, growers), load_breast_cancer(return_X_y=True)]
    timed = make_classification(3000, 20, n_informative=6, random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    print("| Method | Wine | Wine with 50 noise columns | Breast cancer | Fit on 3,000 x 20 |")
    print("|---|---|---|---|---|")
    distinct = {name: make for name, make in METHODS.items() if name != "duch"}
    for name, make in {"none": FunctionTransformer, **distinct}.items():
        method = make()
        if "n_jobs" in method.get_params():
            method.set_params(n_jobs=1)
        model = make_pipeline(StandardScaler(), method, KNeighborsClassifier())
        scores = [f"{cross_val_score(model, *table, cv=folds).mean():.1%}" for table in tables]
        method.fit(timed[0][:1500], timed[1][:1500])  # So that no compiling is timed.
        start = time.process_time()
        method.fit(*timed)
        print(f"| {name} | {' | '.join(scores)} | {time.process_time() - start:.2f} s |")


if __name__ == "__main__":
    main()
