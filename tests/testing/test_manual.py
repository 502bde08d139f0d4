import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs" / "testing.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_the_examples_run_and_print_what_the_page_shows(project):
    *others, ranking = blocks("python")
    project.makepyfile(test_books=ranking, **{f"test_{number}": code for number, code in enumerate(others)})
    project.runpytest("--snapshot-update").assert_outcomes(passed=5)
    assert [(project.path / "golden/test_books/test_ranking.golden").read_text()] == blocks("json")

    project.makepyfile(test_books=ranking.replace('"Fox"', '"The tale of a fox"'))
    project.runpytest("test_books.py").stdout.fnmatch_lines(
        [f"*{line}" for line in blocks("text")[0].splitlines()]
    )
