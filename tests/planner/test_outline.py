import esplan

MAPPING = {"properties": {"text": {"type": "text", "analyzer": "english"}, "at": {"type": "date"}}}
MIDNIGHT = esplan.Clock(1_700_006_400_000)


def plan(request):
    return esplan.compile(request, MAPPING, clock=MIDNIGHT).to_json()


def test_tokens_are_those_of_the_tree():
    def tokens(query):
        return [(each["analyzer"], each["tokens"]) for each in plan({"query": query})["tokens"]]

    assert tokens({"match_phrase": {"text": "The Shards merge"}}) == [("english", ["shard", "merg"])]
    assert tokens({"match": {"text": "the"}}) == [("english", [])]
    assert tokens({"match": {"text": {"query": "The", "analyzer": "keyword"}}}) == [("keyword", ["The"])]
    assert tokens({"term": {"text": "The"}}) == []


def test_only_a_filter_that_comes_again_is_cacheable():
    filters = [
        {"range": {"at": {"gte": "now-1d"}}},
        {"range": {"at": {"lt": "now/d"}}},
        {"term": {"text": "x"}},
    ]
    (query,) = plan({"query": {"bool": {"must": {"match": {"text": "y"}}, "filter": filters}}})["queries"]
    assert [(each["query"], each["cacheable"]) for each in query["filters"]] == [
        ("at:[2023-11-14T00:00:00.000Z TO *]", False),
        ("at:[* TO 2023-11-14T23:59:59.999Z]", True),
        ("text:x", False),
    ]


def test_each_query_of_a_request_has_a_plan():
    match = {"match": {"text": "x"}}
    request = {"query": match, "post_filter": match, "rescore": {"query": {"rescore_query": match}}}
    assert [query["name"] for query in plan(request)["queries"]] == ["query", "post_filter", "rescore[0]"]
