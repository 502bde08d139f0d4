import doctest
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from esplan.cli.main import build_app
from esplan.cli.mapping_files import MappingFile
from esplan.cli.request_files import RequestFile
from esplan.cli.sources import FileFault

ROOT = Path(__file__).parents[2]
FIELDS = {"title": {"type": "text"}, "year": {"type": "integer"}}
MAPPINGS = {"properties": FIELDS}
SAVED = {
    "aliases": {},
    "mappings": MAPPINGS,
    "settings": {"index": {"uuid": "x", "version": {"created": "9"}}},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("mapping.json", MAPPINGS)


def write(name, content, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode(encoding))
    return path


def run(*arguments, input=None):
    return CliRunner().invoke(
        build_app(["validate"]), ["validate", *arguments], input, catch_exceptions=False
    )


def places(*arguments, input=None):
    reports = json.loads(run(*arguments, "--mapping", "mapping.json", "--format", "json", input=input).stdout)
    return [(report["code"], report["line"], report["column"]) for report in reports]


def test_the_examples_of_the_manual_run():
    page = (ROOT / "docs" / "validate.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"`(\w+\.(?:json|es))`[^`]*:\n\n```\w*\n(.*?)```", page, re.DOTALL):
        write(name, content)
    sessions = re.findall(r"```console\n\$ esplan validate (.*?)\n(.*?)```", page, re.DOTALL)
    assert len(sessions) == 2
    for arguments, output in sessions:
        assert run(*shlex.split(arguments)).stdout == output
    example = doctest.DocTestParser().get_doctest(page, {}, "validate.md", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_places_do_not_depend_on_how_a_file_was_saved(encoding, newline):
    lines = [
        "```json // 路由",
        '{"query_string": /* x */ {"fields": "title",',
        r'  "query": "\"\u00e9\" year:x"}}',
        "```",
    ]
    write("a.json", newline.join(lines), encoding)
    assert places("a.json") == [("bad-number", 3, 24)]


@pytest.mark.parametrize(
    ("text", "column", "fact"),
    [
        ('{"size": 1,}', 11, "a comma before"),
        ('{"size": 1 "from": 1}', 12, "expected `,`"),
        ('{"size": 1, "size": 2}', 13, "Duplicate field 'size'"),
        ("{'size': 1}", 2, "double quotes"),
        ('{"query": {', 12, "the file ends"),
        ('{"a": "\\x"}', 8, "Invalid \\escape"),
        ("[" * 5000, 202, "nested more than"),
        ("", 1, "holds no request"),
    ],
)
def test_broken_json_is_reported_in_place(text, column, fact):
    with pytest.raises(FileFault) as raised:
        RequestFile.read(write("a.json", text))
    ((source, span, diagnostic),) = raised.value.reports
    assert source.position(span.start) == (1, column)
    assert fact in diagnostic.message


def test_a_snippet_holds_several_calls():
    snippet = """# Searches
GET books/_search?q=a&size=1
POST /books/_doc/1
{"title": "a"}
GET /_msearch
{"index": "films"}
{"size": 2}
post http://localhost:9200/books/_count {"query": {"match": {"title": \"\"\"a "b"
c\"\"\"}}}"""
    file = RequestFile.read(write("a.es", snippet))
    assert [(request.index, request.body) for request in file.requests] == [
        ("books", {}),
        ("films", {"size": 2}),
        ("books", {"query": {"match": {"title": 'a "b"\nc'}}}),
    ]
    assert file.requests[0].parameters == {"q": "a", "size": "1"}
    assert places("a.es") == [("not-checked", 3, 6)]


@pytest.mark.parametrize(
    "content",
    [
        FIELDS,
        MAPPINGS,
        {"mappings": MAPPINGS},
        {"books": SAVED},
        {"settings": {"mappings": MAPPINGS}},
        {"books-1": SAVED, "books-2": SAVED},
        {"index_patterns": ["b*"], "template": {"mappings": MAPPINGS}},
        {"index_patterns": ["b*"], "order": 1, "mappings": MAPPINGS},
        {"index_templates": [{"name": "b", "index_template": {"template": {"mappings": MAPPINGS}}}]},
        f"PUT /books/_mapping\n{json.dumps(MAPPINGS)}",
    ],
)
def test_every_form_of_a_mapping(content):
    mapping = MappingFile.read(write("m.json", content)).mapping()
    assert {name: field.type for name, field in mapping.fields.items()} == {
        "title": "text",
        "year": "integer",
    }


def test_a_request_line_chooses_among_indices():
    file = MappingFile.read(write("m.json", {"books": SAVED, "films": {"mappings": {}}}))
    assert list(file.mapping("films").fields) == []
    with pytest.raises(FileFault, match="different mappings"):
        file.mapping()


def test_a_fault_of_the_mapping_is_placed_in_its_file():
    with pytest.raises(FileFault) as raised:
        MappingFile.read(
            write("m.json", '{"books": {"mappings": {"properties": {\n"a": {"type": "txet"}}}}}')
        ).mapping()
    (report,) = raised.value.reports
    assert report.source.position(report.span.start).line == 2


def test_fix_changes_only_what_keeps_the_results():
    text = '// Keep me.\r\n{"query": {"bool": {"must": {"range": {"year": {"gt": 4.5}}}}}%s}'
    scored, sorted_ = write("a.json", text % "", "utf-8-sig"), write("b.json", text % ', "sort": "year"')
    assert run("a.json", "b.json", "--mapping", "mapping.json", "--fix").stdout.endswith(
        "Fixed 3 warnings. 1 warning in 2 requests.\n"
    )
    assert scored.read_bytes() == (text % "").replace("4.5", "4").encode("utf-8-sig")
    assert (
        sorted_.read_bytes()
        == (text % ', "sort": "year"').replace("4.5", "4").replace("must", "filter").encode()
    )


def test_folders_stdin_and_project_options():
    write("q/deep.json", {"from": 5000})
    write("q/mapping.json", {"mappings": MAPPINGS})
    write("q/old.json", "{")
    assert places("q") == [("deep-paging", 1, 10), ("json-syntax", 1, 2)]
    assert places("-", input='{"match": {"titel": "a"}}') == [("unknown-field", 1, 12)]
    write("pyproject.toml", '[tool.esplan]\nexclude = ["old.*"]')
    assert [run("q").exit_code, run("q", "--strict").exit_code] == [0, 1]
    write("pyproject.toml", '[tool.esplan]\nexclude = ["old.*"]\nstrict = true\nignore = ["slow"]')
    assert run("q").stdout == "No faults in 1 request.\n"
    write("pyproject.toml", '[tool.esplan]\nignore = ["sloww"]')
    assert run("q").exit_code == 2


def test_a_request_cannot_forge_an_annotation():
    write("a,b.json", {"a\n::error::b%": 1})
    (line,) = run("a,b.json", "--format", "github").stdout.splitlines()
    assert line.startswith("::error file=a%2Cb.json,line=1,col=2,")
    assert line.endswith(r"[a\n::error::b%25].")


def test_validating_never_loads_numba():
    write(
        "a.json",
        {"query": {"match": {"title": "a b"}}, "sort": ["year"], "aggs": {"a": {"max": {"field": "year"}}}},
    )
    arguments = ["validate", str(Path("a.json").resolve()), "--mapping", str(Path("mapping.json").resolve())]
    command = [sys.executable, "-X", "importtime", "-m", "esplan", *arguments]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert "pydantic" in imports
    assert "numba" not in imports
