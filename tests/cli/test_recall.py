import json

import numpy as np
import pytest
from typer.testing import CliRunner

from esplan.cli.main import build_app
from esplan.cli.sources import FileFault
from esplan.storage import vectors_writer


@pytest.fixture
def recall(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(410, 8)).round(3).tolist()
    field = {"type": "dense_vector", "index_options": {"type": "hnsw", "m": 2, "ef_construction": 4}}
    samples = [{"knn": {"field": "v", "query_vector": vector, "k": 3}} for vector in vectors[400:]]

    def run(*options, requests=samples):
        files = {
            "requests": requests,
            "docs": [{"v": v} for v in vectors[:400]],
            "mapping": [{"properties": {"v": field}}],
        }
        for name, values in files.items():
            (tmp_path / name).write_text("\n".join(map(json.dumps, values)))
        arguments = [
            "recall",
            f"{tmp_path}/requests",
            f"--docs={tmp_path}/docs",
            f"--mapping={tmp_path}/mapping",
        ]
        return CliRunner().invoke(build_app(arguments), [*arguments, *options], catch_exceptions=False).stdout

    return run


def test_a_poor_graph_is_measured_and_blamed(recall, monkeypatch):
    monkeypatch.setattr(vectors_writer, "GRAPH_FROM", 100)
    report = json.loads(recall("--format=json", "-c40", "-c300"))
    recalls = [each["recall"] for each in (report["as_written"], *report["sweep"])]
    assert recalls[0] < recalls[1] <= recalls[2] == report["exact"]["recall"] == 1
    assert [each.split(":")[0] for each in report["findings"]] == [
        "Low ef_construction",
        "Low m",
        "Few candidates",
    ]


def test_a_small_index_is_exact(recall):
    text = recall("-c5")
    assert text.count("1.000") == 3
    assert "every search is exact" in text


def test_a_request_with_no_knn_is_refused(recall):
    with pytest.raises(FileFault) as raised:
        recall(requests=[{"size": 1}])
    assert raised.value.reports[0].diagnostic.code == "no-knn"
