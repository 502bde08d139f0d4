from random import Random

import pytest

from esplan.backends.sql.dialects import Writer
from esplan.backends.sql.rounding import _changes, rounded
from esplan.planner.aggregations.rounding import DateSteps
from tests.backends.databases import dialect_of, execute

# Midnight is skipped or repeated in these, by an hour, half an hour or a whole day.
ZONES = ["America/Sao_Paulo", "America/St_Johns", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia"]


@pytest.mark.parametrize("zone", ZONES)
def test_instants_around_every_clock_change_round_as_in_the_executor(database, zone):
    random = Random(zone)
    instants = [
        change + shift
        for change in _changes(zone)
        for shift in (-1, 0, 3_550_000, random.randint(-(10**8), 10**8))
    ]
    for interval in ("hour", "day", "month", 45 * 60_000):
        steps, write = DateSteps(interval, zone), Writer(dialect_of(database))
        key, join = rounded(write, "given.instant", steps)
        given = f"(SELECT UNNEST({write.value(instants, 'BIGINT[]')}) AS instant) AS given"
        rows = execute(database, write.statement("", f"SELECT given.instant, {key} FROM {given}{join}")[1:])
        assert sorted(rows) == sorted((instant, steps.rounding.round(instant)) for instant in instants)
