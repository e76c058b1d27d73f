from pathlib import Path


def test_a_table_is_described_as_it_is_read(nearkin):
    sides, labels = ["NA"] * 3 + ["北"] * 9 + ["南"] * 8, ["", *"ba" * 10]
    rows = [f"{n:04};{n % 7},5;{sides[n]};2024-03-{n + 1:02};{labels[n]}" for n in range(20)]
    Path("t.csv").write_text("\n".join(["id;size;side;day;label", *rows]), "utf-8")
    said = nearkin("inspect", "t.csv", "--json").json
    assert (said["rows"], said["target"], said["task"]) == (20, "label", "classification")
    assert (said["classes"], said["class_rows"], said["unlabelled"]) == (["a", "b"], [9, 10], 1)
    assert [(c["name"], c["kind"], c["missing"]) for c in said["columns"]] == [
        ("id", "id", 0),
        ("size", "number", 0),
        ("side", "category", 3),
        ("day", "date", 0),
    ]
    out = nearkin("inspect", "t.csv").out
    assert "0.5 to 6.5" in out
    assert "2024-03-01 to 2024-03-20" in out


def test_a_table_with_no_clear_target_is_still_described(nearkin, tables):
    tables["iris"].drop("class").write_csv("bare.csv")
    said = nearkin("inspect", "bare.csv", "--json").json
    assert (said["target"], len(said["columns"])) == (None, 4)
    assert "--target" in nearkin("inspect", "bare.csv").out


def test_a_model_is_told_by_its_content_and_keeps_its_score(nearkin):
    fitted = nearkin("fit", "wine.csv", "-o", "model.zip", "--json").json
    said = nearkin("inspect", "model.zip", "--json").json
    for key in ["rows", "target", "task", "classes", "score", "interval", "baseline"]:
        assert said[key] == fitted[key]
    assert {column["name"]: column["weight"] for column in said["columns"]} == fitted["weights"]
    assert nearkin("inspect", "model.zip").out.startswith("A model that stores 178 rows.")
