// The queue workloads on pg-boss, with one insert for each batch. Usage: BENCH_DB=URL pg_boss.cjs fill|effects|nothing SIZE
const { PgBoss } = require("pg-boss");
const { amountOf, connectionString, mode, payloads, timeDrain } = require("./jobs.cjs");

const QUEUE = "jobs";
const INSERT = "insert into effects select unnest($1::int[]), 1, unnest($2::int[])";
const BATCHES = { batchSize: 1000, localConcurrency: 2, burstWhenBatchFull: true, pollingIntervalSeconds: 0.5 };

/** @param {PgBoss} boss */
async function fill(boss) {
  await boss.createQueue(QUEUE);
  for (const some of payloads()) await boss.insert(QUEUE, some.map((data) => ({ data })));
}

/** @type {(jobs: import("pg-boss").Job<unknown>[]) => number[]} */
const itemsOf = (jobs) => jobs.map((job) => /** @type {{item: number}} */ (job.data).item);

/** @type {(boss: PgBoss, handled: (item: number) => void) => Promise<string>} */
function serve(boss, handled) {
  if (mode === "nothing") return boss.work(QUEUE, BATCHES, async (jobs) => itemsOf(jobs).forEach(handled));
  return boss.work(QUEUE, { ...BATCHES, transactional: true }, async (jobs, transaction) => {
    const items = itemsOf(jobs);
    await transaction.executeSql(INSERT, [items, items.map(amountOf)]);
    items.forEach(handled);
  });
}

/** @param {PgBoss} boss */
async function anyUnfinished(boss) {
  const query = "select 1 from pgboss.job where name = $1 and state < 'completed' limit 1";
  return (await boss.getDb().executeSql(query, [QUEUE])).rows.length > 0;
}

async function main() {
  const boss = new PgBoss({ connectionString, max: 20, supervise: false, schedule: false });
  await boss.start();
  if (mode === "fill") await fill(boss);
  else await timeDrain((handled) => serve(boss, handled), () => anyUnfinished(boss));
  await boss.stop();
}

main();
