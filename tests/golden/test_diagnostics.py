import esplan
from tests.golden.books import each_case, load


@each_case("diagnostics")
def test_diagnostics(case, golden):
    assert esplan.validate(case, load("index")) == golden
