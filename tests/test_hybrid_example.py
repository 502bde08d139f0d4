import runpy
from pathlib import Path


def test_each_way_of_searching_finds_the_function(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["search.py", "recursively delete a directory tree"])
    runpy.run_path(str(Path(__file__).parents[1] / "examples/hybrid/search.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert lines[::4] == ["BM25", "kNN", "RRF", "Reranked"]
    assert all("shutil.rmtree" in "".join(lines[first : first + 4]) for first in range(0, 16, 4))
