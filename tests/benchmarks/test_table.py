import json
import os
import subprocess
import sys
from random import Random

import pytest

from benchmarks.table.page import rewrite
from benchmarks.table.timing import Timing
from benchmarks.table.workloads import FEATURES, SEARCHES, TEXT_SEARCHES

WORDS = ("shard", "routing", "score", "vector", "cache", "merge", "segment", "query")
TYPES = {"body": "text", "ts": "date", "dest": "keyword"}
ROWS = {
    "indexing": 6,
    "features": 2 * len(FEATURES),
    "tantivy": 8,
    "clients": 2,
    "states": 2 * len(TEXT_SEARCHES),
    "opening": 2,
    "scaling": 3 + len(SEARCHES),
}


def write_data(folder):
    rng = Random(1)
    texts = [{"body": " ".join(rng.choices(WORDS, k=6 + n % 9)), "length": 20 * n} for n in range(30)]
    flights = [
        {
            "ts": f"2013-01-{n + 1:02}",
            "dest": "ABC"[n % 3],
            "flight": n % 4,
            "dep_delay": 5 * n,
            "arr_delay": n,
        }
        for n in range(30)
    ]
    for name, documents in (("text", texts), ("flights", flights)):
        (folder / f"{name}.ndjson").write_text("\n".join(map(json.dumps, documents)))
        fields = {field: {"type": TYPES.get(field, "integer")} for field in documents[0]}
        (folder / f"{name}.index.json").write_text(json.dumps({"mappings": {"properties": fields}}))


def rows_of(page, section):
    lines = page.split(f"<!-- {section} -->")[1].split(f"<!-- /{section} -->")[0].splitlines()
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("|") and following.startswith("|"):
            assert line.count("|") == following.count("|")
        if line.startswith("| ") and not following.startswith("|-"):
            yield line


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_every_table_is_written_and_the_answers_agree(esplan_url, tmp_path, pytestconfig):
    pytest.importorskip("tantivy")
    write_data(tmp_path)
    page = tmp_path / "page.md"
    command = [sys.executable, "-m", "benchmarks.table", "--data", tmp_path, "--peer", esplan_url]
    brief = ["--copies=2", "--requests=3", "--commands=0", "--warm=0", "--seconds=0"]
    subprocess.run(
        [*command, *brief, "--write", page, "--sections", *ROWS],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"ESPLAN_JIT": "never"},
        check=True,
    )
    rows = {section: list(rows_of(page.read_text(), section)) for section in ROWS}
    assert {section: len(found) for section, found in rows.items()} == ROWS
    for section in ROWS.keys() - {"indexing", "scaling"}:
        assert all(row.endswith("| agree |") for row in rows[section])


def test_a_wrong_score_count_or_length_is_a_difference():
    expected = Timing([], [[{"value": 3}, [1.0, 0.5]]] * 4)
    answers = [[{"value": 3}, [1.000001, 0.5]], [{"value": 4}, [1.0, 0.5]], [{"value": 3}, [1.0, 0.51]]]
    assert len(Timing([], [*answers, [{"value": 3}, [1.0]]]).differences(expected)) == 3


def test_rewriting_a_section_leaves_the_rest(tmp_path):
    page, text = tmp_path / "page.md", "Top\n<!-- a -->\n{}\n<!-- /a -->\n<!-- b -->\nkept\n<!-- /b -->\n"
    page.write_text(text.format("old"))
    rewrite(page, "a", "new")
    assert page.read_text() == text.format("new")
