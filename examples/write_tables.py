"""Write the tables that the docs' commands read into this folder.

They are scikit-learn's iris, wine, breast cancer and diabetes, and the synthetic employment table.
"""

from pathlib import Path

import polars as pl
from employment import synthetic_grades
from sklearn import datasets

tables = {"employment-synthetic": synthetic_grades()}
for name, load in [
    ("iris", datasets.load_iris),
    ("wine", datasets.load_wine),
    ("cancer", datasets.load_breast_cancer),
]:
    data = load()
    columns = pl.DataFrame(data.data, [*map(str, data.feature_names)])
    tables[name] = columns.with_columns(pl.Series("class", data.target_names[data.target]))
data = datasets.load_diabetes(scaled=False)
tables["diabetes"] = pl.DataFrame(data.data, data.feature_names).with_columns(target=data.target)

for name, table in tables.items():
    try:
        with Path(f"{name}.csv").open("xb") as file:
            table.write_csv(file)
        print(f"Wrote {name}.csv")
    except FileExistsError:
        print(f"Left {name}.csv as it is")
