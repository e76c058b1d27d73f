import runpy
from pathlib import Path

DEMO = Path(__file__).parents[1] / "examples" / "demo.py"


def test_the_demo_fits_judges_and_predicts(tmp_path, capsys):
    runpy.run_path(str(DEMO))["demo"](tmp_path)
    out = capsys.readouterr().out
    assert "The model is right on 9" in out
    assert out.count("(it was ") == 6
    assert (tmp_path / "biopsies.html").is_file()
