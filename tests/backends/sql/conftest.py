import pytest

from tests.backends.databases import postgres_programs, postgres_server


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("PostgreSQL is not installed")
    with postgres_server() as url:
        yield url


@pytest.fixture(params=["duckdb", "postgres"])
def database(request, tmp_path):
    """Its URL."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return str(tmp_path / "test.duckdb")
