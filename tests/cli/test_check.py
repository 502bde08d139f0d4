from typer.testing import CliRunner

from esplan.cli.main import build_app
from tests.engine.writing import open_engine, write


def check(folder):
    return CliRunner().invoke(build_app(["check"]), ["check", str(folder)])


def test_it_passes_a_sound_folder_and_names_a_damaged_file(tmp_path):
    with open_engine(tmp_path) as engine:
        write(engine, "index", "1", {"title": "Emma"})
        assert "is in use" in check(tmp_path).exception.reason
    assert (check(tmp_path).exit_code, check(tmp_path).output) == (0, "books: ok\n")
    (segment,) = tmp_path.rglob("*.segment")
    segment.write_bytes(segment.read_bytes().replace(b"emma", b"anna"))
    result = check(tmp_path)
    assert result.exit_code == 1 and str(segment) in result.output


def test_another_folder_is_left_as_it_is(tmp_path):
    assert "is not a data folder" in check(tmp_path).exception.reason
    assert not list(tmp_path.iterdir())
