"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from nearkin.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(ROOT / "examples")
        runpy.run_path(str(ROOT / "examples/write_tables.py"))
    return folder


@each_page
def test_examples_run(page, tables, tmp_path, monkeypatch, capsys):
    """Python must print what is shown. Commands must succeed; their digits may vary by CPU."""
    monkeypatch.chdir(shutil.copytree(tables, tmp_path / "work"))
    names, flags = {}, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    blocks = re.findall(r"(?ms)^```(pycon|console)\n(.*?)^```", page.read_text("utf-8"))
    for language, block in blocks:
        if language == "console":
            for command in re.findall(r"(?m)^\$ nearkin (.*)", block.replace("\\\n", "")):
                assert main(shlex.split(command)) == 0, (command, capsys.readouterr().err)
        else:
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=flags).run(test, clear_globs=False).failed
            names = test.globs


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
