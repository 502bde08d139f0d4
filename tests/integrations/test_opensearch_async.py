import asyncio

from opensearchpy import AsyncOpenSearch

from esplan.rest.transports.opensearch import async_connection_class


def test_in_process(engine):
    async def scenario():
        async with AsyncOpenSearch(connection_class=async_connection_class(engine.node)) as client:
            await client.index(index="books", id="1", body={"title": "fox"}, refresh=True)
            return (await client.count(index="books"))["count"], await client.exists(index="books", id="2")

    assert asyncio.run(scenario()) == (1, False)
