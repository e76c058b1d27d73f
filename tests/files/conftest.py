import pytest

from nearkin.files.options import ReadOptions
from nearkin.files.table import read_table


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and return the path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read_column(saved):
    """Read cells as one column of a table, and return the table."""

    def read(cells, name="x", *, separator=",", keep=(), **options):
        rows = [["size", name, "class"]]
        rows += [[str(row % 3), f'"{cell}"', "ab"[row % 2]] for row, cell in enumerate(cells)]
        path = saved("".join(separator.join(row) + "\n" for row in rows))
        return read_table(path, ReadOptions(**options), keep=keep)

    return read
