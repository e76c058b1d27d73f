"""Each stage of the two-stage model against a class-balanced SVM, on the same features and folds.

    python benchmarks/liver.py --data DIR

DIR holds images/liver_us.zip: "Annotated Ultrasound Liver images" (Xu Yiming et al. 2022,
doi:10.5281/zenodo.7272660), with a labels.csv of image, liver_mask, mass_mask and class.
"""

import argparse
import tempfile
import time
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from nearkin import TwoStageClassifier
from nearkin.files.options import ReadOptions
from nearkin.jobs.measure import measure
from nearkin.jobs.measuring import Measuring

RIVALS = {"Class-balanced RBF SVM": SVC(class_weight="balanced"), "5-NN": KNeighborsClassifier()}


def measured(archive: Path) -> pl.DataFrame:
    """The features of the cases that have a liver mask."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(archive) as images:
        images.extractall(folder)
        table, how = Path(folder, "features.parquet"), Measuring("image", "liver_mask", "mass_mask")
        start = time.perf_counter()
        rows = measure(Path(folder, "labels.csv"), table, how, ReadOptions()).rows
        print(f"Measured {rows} images in {time.perf_counter() - start:.1f} s.\n")
        return pl.read_parquet(table).drop_nulls("texture_mean")


def fold_scores(train: pl.DataFrame, test: pl.DataFrame) -> dict[str, list[float]]:
    """Each model's balanced accuracy in stage 1 and in stage 2."""
    features = pl.col("^(texture|shape|lesion_texture)_.*$")
    model = TwoStageClassifier("Normal").fit(train.select(features), train["class"])
    scores = defaultdict(list)
    for number, stage in enumerate(model.stages_, 1):
        is_lesion = pl.col("class") != "Normal"
        known, asked = (
            part.with_columns(is_lesion) if number == 1 else part.filter(is_lesion)
            for part in (train, test)
        )
        columns = list(stage.feature_names_in_)
        ours = model.classes_[stage.predict(asked)]
        answers = {"nearkin": ours != "Normal" if number == 1 else ours}
        for name, rival in RIVALS.items():
            fitted = make_pipeline(StandardScaler(), rival).fit(known[columns], known["class"])
            answers[name] = fitted.predict(asked[columns])
        for name, predicted in answers.items():
            scores[name].append(balanced_accuracy_score(asked["class"], predicted))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=10)
    arguments = parser.parse_args()
    table = measured(arguments.data / "images" / "liver_us.zip")
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=arguments.repeats, random_state=7)
    runs = [fold_scores(table[a], table[b]) for a, b in folds.split(table, table["class"])]
    print("| Balanced accuracy, % | Stage 1 | Stage 2 |\n|---|---|---|")
    for name in runs[0]:
        repeats = 100 * np.reshape([run[name] for run in runs], (-1, 5, 2)).mean(axis=1)
        cells = (f"{stage.mean():.1f} ± {stage.std():.1f}" for stage in repeats.T)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
