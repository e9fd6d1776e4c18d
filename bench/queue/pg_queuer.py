"""The queue workloads on PgQueuer. Usage: BENCH_DB=URL pg_queuer.py fill|effects|nothing SIZE"""

import asyncio
import json
import os
import sys
import time

import asyncpg  # type: ignore[import-untyped]
import uvloop
from pgqueuer import Job, Queries, QueueManager

URL = os.environ["BENCH_DB"]


async def fill(queue: Queries, size: int) -> None:
    await queue.install()
    for first in range(1, size + 1, 5000):
        items = range(first, min(first + 5000, size + 1))
        payloads: list[bytes | None] = [b'{"item": %d}' % item for item in items]
        await queue.enqueue(["job"] * len(items), payloads, [0] * len(items))


async def drain(queue: Queries, size: int, writes: bool) -> None:
    # By default the pool resets a connection after each use, at the price of a round trip.
    pool = await asyncpg.create_pool(URL, min_size=10, max_size=10, reset=lambda _: asyncio.sleep(0))
    worker = QueueManager(queue)
    seen = {"jobs": 0, "total": 0}

    @worker.entrypoint("job")
    async def handle(job: Job) -> None:
        item = json.loads(job.payload or b"")["item"]
        if writes:
            await pool.execute("insert into effects values ($1, 1, $2)", item, 100 + item % 1000)
        seen["jobs"] += 1
        seen["total"] += item

    began = time.perf_counter()
    working = asyncio.create_task(worker.run(batch_size=500, max_concurrent_tasks=1000))
    while not working.done() and (seen["jobs"] < size or await pool.fetchval("select 1 from pgqueuer limit 1")):
        await asyncio.sleep(0.002)
    print(json.dumps({"seconds": time.perf_counter() - began, **seen}))
    worker.shutdown.set()
    await working
    await pool.close()


async def main(mode: str, size: str) -> None:
    connection = await asyncpg.connect(URL)
    queue = Queries.from_asyncpg_connection(connection)
    if mode == "fill":
        await fill(queue, int(size))
    else:
        await drain(queue, int(size), writes=mode == "effects")
    await connection.close()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
