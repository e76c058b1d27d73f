import polars as pl
import pytest


@pytest.fixture
def gappy(nearkin, tables):
    """Iris with IDs and some labels missing, fitted as m."""
    number = pl.int_range(1, pl.len() + 1)
    table = tables["iris"].with_columns(
        pl.when(number % 7 > 1).then("class"), flower_id=pl.format("F{}", number)
    )
    table.write_csv("gappy.csv")
    nearkin("fit", "gappy.csv", "-o", "m")
    return table


def test_stored_rows_have_their_numbers_ids_and_values_in_the_training_file(nearkin, gappy):
    [why] = nearkin("explain", "m", "iris.csv", "--row", 78, "--json").json["explanations"]
    assert len(why["neighbors"]) == 5
    for neighbor in why["neighbors"]:
        row = gappy.row(neighbor["row"] - 1, named=True)
        assert row == {
            **neighbor["values"],
            "class": neighbor["answer"],
            "flower_id": neighbor["id"],
        }
    shown = sum(each["weight"] for each in [*why["neighbors"], *why["ties"]])
    assert shown + why["weight_left"] == pytest.approx(1)


def test_the_full_weights_reproduce_the_scores(nearkin, gappy):
    [why] = nearkin("explain", "m", "iris.csv", "--row", 71, "--json").json["explanations"]
    voters = pl.DataFrame(why["voters"])
    assert gappy["class"][voters["rows"] - 1].equals(voters["answers"])
    for label, score in why["scores"].items():
        assert voters.filter(answers=label)["weights"].sum() == pytest.approx(score)


def test_a_sentence_comes_before_the_rows(nearkin, gappy):
    lines = nearkin("explain", "m", "gappy.csv", "--row", 2).out.splitlines()
    assert lines[0].startswith("Row 2 (F2): Predicted setosa")
    assert lines[1].split()[:4] == ["Weight", "Row", "flower_id", "class"]
    assert "no row 151" in nearkin("explain", "m", "iris.csv", "--row", 151, status=2).error
    assert "--row picks others" in nearkin("explain", "m", "iris.csv").err
