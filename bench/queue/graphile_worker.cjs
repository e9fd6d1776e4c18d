// The queue workloads on graphile-worker. Usage: BENCH_DB=URL graphile_worker.cjs fill|effects|nothing|latency SIZE
const { EventEmitter, once } = require("node:events");
const timers = require("node:timers/promises");
const graphile = require("graphile-worker");
const { amountOf, connectionString, mode, payloads, size, timeDrain } = require("./jobs.cjs");

const WARM_UP = 100;
const silent = new graphile.Logger(() => () => {});

/** @param {graphile.Task} job */
function serve(job) {
  const worker = {
    connectionString,
    concurrentJobs: 24,
    maxPoolSize: 25,
    localQueue: { size: 500 },
    completeJobBatchDelay: 0,
    failJobBatchDelay: 0,
  };
  return graphile.run({ taskList: { job }, crontab: "", logger: silent, preset: { worker } });
}

/** @param {graphile.WorkerUtils} client */
async function fill(client) {
  for (const some of payloads()) await client.addJobs(some.map((payload) => ({ identifier: "job", payload })));
}

/** @param {graphile.WorkerUtils} client */
async function drain(client) {
  const insert = { name: "insert", text: "insert into effects values ($1, 1, $2)" };
  const runner = await timeDrain(
    (handled) =>
      serve(async (payload, { withPgClient }) => {
        const { item } = /** @type {{item: number}} */ (payload);
        if (mode === "effects") await withPgClient((pg) => pg.query({ ...insert, values: [item, amountOf(item)] }));
        handled(item);
      }),
    async () => {
      const found = await client.withPgClient((pg) => pg.query("select 1 from graphile_worker._private_jobs limit 1"));
      return found.rows.length > 0;
    },
  );
  await runner.stop();
}

/** @param {graphile.WorkerUtils} client */
async function measureDelays(client) {
  const handler = new EventEmitter();
  const runner = await serve(() => void handler.emit("entered", performance.now()));
  /** @type {number[]} */
  const delays = [];
  while (delays.length < WARM_UP + size) {
    const entered = once(handler, "entered");
    const began = performance.now();
    await client.addJob("job", { item: delays.length + 1 });
    delays.push(((await entered)[0] - began) / 1000);
    await timers.setTimeout(5);
  }
  await runner.stop();
  console.log(JSON.stringify({ delays: delays.slice(WARM_UP) }));
}

async function main() {
  const client = await graphile.makeWorkerUtils({ connectionString, logger: silent });
  await client.migrate();
  await (mode === "fill" ? fill : mode === "latency" ? measureDelays : drain)(client);
  await client.release();
}

main();
