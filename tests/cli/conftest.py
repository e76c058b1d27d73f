import io
import json
from dataclasses import dataclass

import polars as pl
import pytest
from sklearn import datasets

from nearkin.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        return pl.read_csv(io.StringIO(self.out))

    @property
    def error(self):
        """The one message of a mistake, which prints no result."""
        assert (self.status, self.out) == (2, "")
        [message] = [line for line in self.err.splitlines() if "Compiling" not in line]
        assert message.startswith("Error: ")
        return message


@pytest.fixture(scope="session")
def tables():
    """Real tables that ship with scikit-learn, by name."""

    def table(bunch, target, values):
        columns = pl.DataFrame(bunch.data, list(bunch.feature_names))
        return columns.with_columns(pl.Series(target, values))

    diabetes = datasets.load_diabetes(scaled=False)
    found = {"diabetes": table(diabetes, "target", diabetes.target)}
    for name, bunch in [("iris", datasets.load_iris()), ("wine", datasets.load_wine())]:
        found[name] = table(bunch, "class", bunch.target_names[bunch.target])
    return found


@pytest.fixture
def nearkin(tmp_path, monkeypatch, capsys, tables):
    """Run a command in this process, in a folder with iris.csv, wine.csv and diabetes.csv.

    The command must end with `status`; None accepts any.
    """
    monkeypatch.chdir(tmp_path)
    for name, table in tables.items():
        table.write_csv(f"{name}.csv")

    def run(*arguments, status=0):
        capsys.readouterr()
        result = Run(main([*map(str, arguments)]), *capsys.readouterr())
        assert status in (None, result.status), result.err
        return result

    return run
