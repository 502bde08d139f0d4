import doctest
import json
import re
import shutil
import subprocess
import sys

import pytest

import esplan as library
from tests.cli.commands import BOOKS, ROOT, esplan


@pytest.fixture(autouse=True)
def in_the_repository(monkeypatch):
    monkeypatch.chdir(ROOT)


def ids(ran):
    return [hit["_id"] for hit in json.loads(ran.out)["hits"]["hits"]]


def timeless(text):
    """Without times, the bars and the padding that depend on them, and the note on compiling."""
    return re.sub(r"[\d.]+ (µs|ms|s)\b|[█░▓▒▏]", "", text.partition("\nNote\n")[0]).split()


def test_the_examples_of_the_manual_run():
    page = (ROOT / "docs" / "explain.md").read_text(encoding="utf-8")
    sessions = re.findall(r"```console\n\$ esplan (.*?)\n(.*?)```", page, re.DOTALL)
    assert len(sessions) >= 8
    for line, shown in sessions:
        status, out, err = esplan(line)
        same = timeless if line.startswith("profile") else str.strip
        assert (status, same(out + err)) == (0, same(shown)), line
    failed, tried = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(page, {}, "", None, 0))
    assert tried and not failed


def test_a_plan_from_a_mapping_loads_no_numpy():
    check = (
        "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules)); import esplan.__main__"
    )
    arguments = ["plan", "examples/search.json", "--mapping", "examples/mapping.json", "--format", "json"]
    printed = subprocess.run(
        [sys.executable, "-c", check, *arguments], capture_output=True, check=True
    ).stdout
    assert json.loads(printed.removesuffix(b"False\n"))["queries"][0]["shards"][0]["root"]["estimate"] is None


def test_now_and_the_parameters_of_a_request_line_count():
    recent = {"range": {"published": {"gte": "now-1y"}}}
    assert ids(esplan(f"search - {BOOKS} --format json --now 2025-07-01", recent)) == ["7", "8"]
    assert ids(esplan(f"search - {BOOKS} --format json", "GET /books/_search?q=tags:networks&size=1")) == [
        "5"
    ]
    status, _, err = esplan(f"search - {BOOKS}", "GET /books/_search?sise=1")
    assert status == 1
    assert "did you mean `size`?" in err


def test_a_stored_index_is_searched(tmp_path):
    with library.open(tmp_path) as engine:
        engine.create_index("notes").bulk([{"_id": "a", "text": "x"}])
        engine.create_index("other")
    assert ids(esplan(f"search - --data {tmp_path} --index notes --format json", {})) == ["a"]
    status, _, err = esplan(f"search - --data {tmp_path}", {})
    assert status == 2
    assert "name one of [notes, other]" in err


@pytest.mark.parametrize("command", ["search", "plan", "explain", "profile"])
def test_every_fault_of_a_request_gets_a_caret(command):
    status, out, err = esplan(f"{command} - {BOOKS}", {"query": {"matc": {}}, "sort": "title"})
    assert (status, out) == (1, "")
    assert re.findall(r"error\[(.*?)\].*\n --> (.*)", err) == [
        ("unknown-query", "<stdin>:1:12"),
        ("no-doc-values", "<stdin>:1:33"),
    ]


def test_a_request_that_is_no_object_is_refused():
    status, _, err = esplan(f"search - {BOOKS}", [])
    assert status == 1
    assert "--> <stdin>:1:1" in err


@pytest.mark.parametrize(
    ("line", "fact"),
    [
        ("search examples/search.json", "give either --docs"),
        ("search examples/search.json --docs missing.json", "missing.json"),
        ("search examples/search.json --data examples", "not a data folder"),
        (f"search examples/search.json {BOOKS} --now soon", "--now"),
        ("plan examples/search.json --mapping examples/search.json", "found no mapping"),
        (f"explain examples/search.json {BOOKS} --id 99", "no document has the id [99]"),
        (f"explain examples/search.json {BOOKS} --versus 1", "--id"),
        ("explain --response examples/search.json", "found no explanation"),
        ("analyze x --analyzer englsh", "did you mean `english`?"),
        ("analyze x --field pages --mapping examples/mapping.json", "not analysed"),
    ],
)
def test_a_faulty_command_exits_with_2(line, fact):
    status, _, err = esplan(line)
    assert status == 2
    assert fact in err


def test_a_saved_response_is_shown_as_the_search_was():
    request = json.loads((ROOT / "examples" / "search.json").read_text()) | {"explain": True, "profile": True}
    saved = json.loads(esplan(f"search - {BOOKS} --format json", request).out)
    assert esplan("explain --response -", saved).out.startswith(esplan(f"explain - {BOOKS}", request).out)
    del saved["profile"]["phases"], saved["hits"]
    saved["profile"]["shards"][0]["fetch"] = [saved["profile"]["shards"][0]["fetch"]]  # As OpenSearch has it.
    assert esplan("profile --response -", saved).out.startswith("Query on [docs][0]\n")


def test_shard_idf_is_reported_only_where_it_reorders():
    line = f"examples/search.json {BOOKS} --shards 3"
    assert "warning[shard-idf]" in esplan(f"validate {line}").out
    assert esplan(f"search {line} --dfs").err == ""
    assert (
        esplan(f"search - {BOOKS} --shards 3", {"query": {"match": {"title": "shard"}}, "sort": "pages"}).err
        == ""
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")
def test_a_browser_shows_the_bars_and_keeps_users_text_as_text(tmp_path):
    markup = '"><img src=x><script>document.title=1</script>'
    (docs := tmp_path / "docs.json").write_text(json.dumps([{"_id": markup, "t": markup, "u": "x"}]))
    query = {"bool": {"should": [{"term": {"t.keyword": markup}}, {"match": {"u": "x"}}]}}
    assert esplan(f"explain - --docs {docs} --plan --html {tmp_path}/page.html", query).status == 0
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    offline = ["--disable-background-networking", "--no-first-run", (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(browser + offline, capture_output=True, text=True, timeout=120, check=True).stdout
    assert not {"img", "script"} & set(re.findall(r"<(\w+)", re.sub(r'title="[^"]*"', "", dom)))
    assert "&lt;script&gt;document.title=1&lt;/script&gt;</td>" in dom
    assert re.search(r'<span class="c0" style="width:50.00%".*?<span class="c1" style="width:50.00%"', dom)
