import numpy as np
import pandas as pd
import pytest

from nearkin.errors import InputError
from nearkin.servers import read_matrix

NAN = np.nan
TIMES = np.array([[NAN, 12.5, 30, 7], [13, NAN, 41, 9], [31, 40, NAN, 22], [8, 9.5, 21, NAN]])
FRAME = pd.DataFrame(np.nan_to_num(TIMES))
NAMES = ["Oslo", "Lima", "Pune", "Cairo"]
NAMED = FRAME.set_axis(NAMES).set_axis(NAMES, axis=1)
FROM_ONE = FRAME.set_axis(range(1, 5)).set_axis(range(1, 5), axis=1)


def read(tmp_path, text, **options):
    (tmp_path / "times.txt").write_text(text)
    return read_matrix(tmp_path / "times.txt", **options)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (FRAME.to_csv(header=False, index=False, sep="\t"), None),
        (FRAME.to_csv(header=False, index=False, sep=";", decimal=","), None),
        (FRAME.to_csv(index=False), None),
        (FRAME.to_csv(), None),
        (FROM_ONE.to_csv(), None),
        (FROM_ONE.to_csv(index=False), None),
        (FROM_ONE.to_csv(index_label="node"), None),
        (pd.DataFrame(TIMES).to_csv(header=False, index=False), None),
        (pd.DataFrame(TIMES).to_csv(header=False, index=False, na_rep="-"), None),
        (FRAME.to_csv(header=False, index=False) + "\n,,,\n", None),
        (NAMED.to_csv(), NAMES),
        (NAMED.to_csv(index=False), NAMES),
        (NAMED.to_csv(header=False), NAMES),
        (NAMED[sorted(NAMES)].to_csv(), NAMES),
        (NAMED.map("{:g} ms".format).to_csv(), NAMES),
    ],
)
def test_a_matrix_reads_the_same_however_it_was_saved(tmp_path, text, names):
    matrix = read(tmp_path, text)
    np.testing.assert_array_equal(matrix.times, TIMES)
    assert matrix.names == (names and tuple(names))


@pytest.mark.parametrize(("scale", "word"), [(1e-3, "as seconds"), (1e3, "as microseconds")])
def test_the_unit_is_worked_out_and_told_unless_given(tmp_path, scale, word):
    text = (FRAME * scale).to_csv(header=False, index=False)
    matrix = read(tmp_path, text)
    np.testing.assert_allclose(matrix.times, TIMES, rtol=1e-6)
    assert word in matrix.notes[0]
    np.testing.assert_allclose(read(tmp_path, text, unit="ms").times, TIMES * scale, rtol=1e-6)


def test_zero_negative_and_blank_times_are_missing(tmp_path):
    matrix = read(tmp_path, "0,0,5\n,,\n-1,7,3\n")
    np.testing.assert_array_equal(matrix.times, [[NAN, NAN, 5], [NAN] * 3, [NAN, 7, NAN]])
    assert "lacks 4 times" in matrix.notes[0]


def test_one_triangle_stands_for_both(tmp_path):
    matrix = read(tmp_path, "0,4,5\n0,0,6\n0,0,0\n")
    np.testing.assert_array_equal(matrix.times, [[NAN, 4, 5], [4, NAN, 6], [5, 6, NAN]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("5,9,3\n4,2,6\n7,8,9\n3,3,3\n", "4 rows and 3 columns"),
        ("5,9,3,8\n4,2,6,1\n7,8,9,4\n", "3 rows and 4 columns"),
        ("0,0\n0,0\n", "no time above 0"),
        ("a,b\nred,3\nblue,4\n", "words"),
        ("5\n", "2 or more nodes"),
        (NAMED.set_axis(["Rome", *NAMES[:3]]).to_csv(), "'Rome'"),
    ],
)
def test_what_is_no_matrix_of_times_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("step", [1, 2.5])
def test_a_first_row_that_rises_is_not_taken_for_a_header(tmp_path, step):
    line = step * np.abs(np.subtract.outer(range(12), range(12)))
    matrix = read(tmp_path, pd.DataFrame(line).to_csv(header=False, index=False))
    np.testing.assert_array_equal(np.nan_to_num(matrix.times), line)
