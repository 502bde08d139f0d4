"""NODE_PATH must name a `node_modules` that holds @elastic/elasticsearch and elasticdump."""

import json
import os
import subprocess
from pathlib import Path

CLIENT = """
const { Client } = require('@elastic/elasticsearch')
const client = new Client({ node: process.argv[1], compression: true })
async function main() {
  const datasource = [1, 2, 3].map(year => ({ year }))
  const onDocument = () => ({ index: { _index: 'books' } })
  await client.helpers.bulk({ datasource, onDocument, refreshOnCompletion: true })
  const scrolled = []
  const books = client.helpers.scrollDocuments({ index: 'books', size: 2 })
  for await (const book of books) scrolled.push(book.year)
  const newest = await client.helpers.search({ index: 'books', size: 1, sort: { year: 'desc' } })
  const { responses } = await client.msearch({ searches: [{ index: 'books' }, { size: 0 }] })
  const missing = await client.get({ index: 'books', id: 'none' }).catch(error => error.statusCode)
  console.log(JSON.stringify([scrolled, newest[0].year, responses[0].hits.total.value, missing]))
  await client.close()
}
main()
"""


def test_official_client(url):
    assert json.loads(subprocess.check_output(["node", "-e", CLIENT, url])) == [[1, 2, 3], 3, 3, 404]


def contents(index):
    return {hit["_id"]: (hit["_routing"], hit["_source"]) for hit in index.scan()}


def test_elasticdump_round_trip(engine, url, tmp_path):
    settings = {"number_of_shards": 2, "analysis": {"analyzer": {"plain": {"tokenizer": "whitespace"}}}}
    mappings = {"properties": {"title": {"type": "text", "analyzer": "plain"}}}
    books = engine.create_index("books", mappings=mappings, settings=settings, aliases={"library": {}})
    books.bulk(({"_id": n, "_routing": n % 3, "title": f"路由 {n}"} for n in range(250)), refresh=True)
    before = contents(books)
    elasticdump = Path(os.environ["NODE_PATH"], ".bin", "elasticdump")
    kinds = ("settings", "mapping", "data", "alias")
    for kind in kinds:
        subprocess.check_call(
            [elasticdump, f"--input={url}/books", f"--output={tmp_path / kind}", f"--type={kind}"]
        )
    engine.delete_index("books")
    for kind in kinds:
        subprocess.check_call(
            [elasticdump, f"--input={tmp_path / kind}", f"--output={url}/books", f"--type={kind}"]
        )
    books.refresh()
    assert books.mappings == mappings
    assert contents(engine.index("library")) == before
