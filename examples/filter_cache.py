"""Why to round `now` in a filter: `now-1h` is a new filter at each request, and `now-1h/m` is not."""

import esplan
from esplan.runtime.clock import Clock

START = 1_700_000_000_000

for since in ("now-1h", "now-1h/m"):
    clock = Clock(START)
    with esplan.memory(clock=clock) as engine:
        logs = engine.create_index("logs", mappings={"properties": {"at": {"type": "date"}}})
        logs.bulk({"at": START - 1000 * second} for second in range(20_000))
        logs.refresh()
        for request in range(20):
            clock.fixed_millis = START + 100 * request
            logs.search({"query": {"bool": {"filter": {"range": {"at": {"gte": since}}}}}})
        cache = engine.client().indices.stats(index="logs")["_all"]["total"]["query_cache"]
    print(f"{since:9} hits: {cache['hit_count']:2}  misses: {cache['miss_count']:2}")
