import codecs
import csv
import gzip

import openpyxl
import polars as pl
import pytest

from nearkin.errors import InputError
from nearkin.files.writers import table_writer

TEXTS = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "<r>枫木</r>", "+", "-1.5e3", "-$4"]
ROWS = pl.DataFrame(
    {"id": [str(row) for row in range(8)], "code": ["007"] * 8, "mass": ["-1.50"] * 8}
    | {"=note": TEXTS, "confidence": [0.25] * 8}
)


def write_twice(path):
    with table_writer(path, text=["id"]) as write:
        write(ROWS[:3])
        write(ROWS[3:])
    return path


def test_csv_has_no_formulas_keeps_numbers_and_opens_as_chinese_in_excel(tmp_path):
    content = write_twice(tmp_path / "out.csv").read_bytes()
    assert content.startswith(codecs.BOM_UTF8)
    header, *rows = csv.reader(content.decode("utf-8-sig").splitlines())
    assert header == ["id", "code", "mass", "'=note", "confidence"]
    assert rows[0] == ["0", "007", "-1.50", "'=1+1", "0.25"]
    assert [row[3] for row in rows] == [*(f"'{text}" for text in TEXTS[:4]), *TEXTS[4:]]


def test_standard_output_and_gzip_hold_the_same_csv(tmp_path, capsys):
    write_twice(None)
    packed = write_twice(tmp_path / "out.csv.gz").read_bytes()
    assert gzip.decompress(packed).decode() == capsys.readouterr().out


def test_excel_cells_are_text_or_numbers_and_never_formulas(tmp_path):
    sheet = openpyxl.load_workbook(write_twice(tmp_path / "out.xlsx")).active
    assert [cell.value for cell in sheet[2]] == ["0", "007", -1.5, "=1+1", 0.25]
    assert [cell.value for cell in sheet["D"]] == ["=note", *TEXTS]
    assert {cell.data_type for cell in sheet["D"]} == {"s"}


def test_parquet_types_go_by_every_batch(tmp_path):
    assert pl.read_parquet(write_twice(tmp_path / "out.parquet")).equals(
        ROWS.cast({"mass": pl.Float64})
    )
    with table_writer(path := tmp_path / "late.parquet") as write:
        write(pl.DataFrame({"x": ["1"], "long": ["0.12345678901234567890123"]}))
        write(pl.DataFrame({"x": ["01"], "long": ["1"]}))
    assert pl.read_parquet(path).rows() == [("1", "0.12345678901234567890123"), ("01", "1")]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, name):
    path = saved("old", name)
    with pytest.raises(KeyboardInterrupt), table_writer(path) as write:
        write(ROWS)
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("name", "cause"), [("a/out.csv", "no folder"), ("out.xls", ".xlsx")])
def test_a_place_that_cannot_be_written(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_twice(tmp_path / name)
