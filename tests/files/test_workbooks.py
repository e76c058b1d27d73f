import zipfile
from datetime import datetime

import openpyxl
import pytest

from nearkin.errors import InputError
from nearkin.files import limits
from nearkin.files.options import ReadOptions
from nearkin.files.table import read_table

NAMES = ["id", "day", "mass", "class"]
ROWS = [(f"{row:03d}", datetime(2024, 1, row), row / 7, "ab"[row % 2]) for row in range(1, 25)]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(path := tmp_path / "book.xlsx")
        return path

    return save


def assert_rows(table):
    assert table.frame.columns == NAMES
    assert table.frame.drop("mass").rows() == [(*row[:2], row[3]) for row in ROWS]
    assert table.frame["mass"].to_list() == pytest.approx([row[2] for row in ROWS], rel=1e-14)


def test_a_title_a_margin_and_totals_are_skipped(workbook):
    rows = [["Samples"], [], NAMES, *ROWS, ["Total", None, 300 / 7]]
    assert_rows(read_table(workbook(data=[[], *([None, *row] for row in rows)])))


def test_numbers_stored_as_text_lose_no_digits(workbook):
    rows = [(id, day, str(mass) if day.day % 3 else mass, label) for id, day, mass, label in ROWS]
    assert_rows(read_table(workbook(data=[NAMES, *rows])))


def test_the_sheet_with_the_table_is_found_or_named(workbook):
    path = workbook(cover=[["Read me"]], data=[NAMES, *ROWS], few=[NAMES, *ROWS[:9]])
    assert_rows(table := read_table(path))
    assert "--sheet" in table.notes[0]
    assert read_table(path, ReadOptions(sheet="few")).frame.height == 9
    assert read_table(path, ReadOptions(sheet="3")).frame.height == 9
    with pytest.raises(InputError, match=r"no sheet 'other'.*'data'"):
        read_table(path, ReadOptions(sheet="other"))


@pytest.mark.parametrize("limit", ["WORKBOOK_BYTES", "SHEET_CELLS"])
def test_a_workbook_past_a_limit_is_refused(workbook, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 50)
    with pytest.raises(InputError, match="limit"):
        read_table(workbook(data=[NAMES, *ROWS]))


def test_a_damaged_workbook_is_refused(workbook):
    path = workbook(data=[NAMES, *ROWS])
    whole = path.read_bytes()
    at = whole.index(b"sheet1.xml") + 100
    for damaged in whole[: len(whole) // 2], whole[:at] + bytes(50) + whole[at + 50 :]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_table(path)


def test_an_opendocument_sheet(tmp_path):
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [word.format("mass") + word.format("class")]
    rows += [number.format(row / 2) + word.format("ab"[row % 2]) for row in range(6)]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="data">{body}</table:table>')
    assert read_table(path).frame.rows() == [(row / 2, "ab"[row % 2]) for row in range(6)]
