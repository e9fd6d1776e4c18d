// The jobs that the Node peers handle, and the clock around them.
const timers = require("node:timers/promises");

const [mode, sizeText] = process.argv.slice(2);
const size = Number(sizeText);
const connectionString = process.env.BENCH_DB;

/** @param {number} item */
function amountOf(item) {
  return 100 + (item % 1000);
}

/** @returns {Generator<{item: number}[]>} Every payload, 5,000 at a time. */
function* payloads() {
  for (let done = 0; done < size; done += 5000) {
    yield Array.from({ length: Math.min(5000, size - done) }, (_, offset) => ({ item: done + offset + 1 }));
  }
}

/**
 * Starts a worker, and prints the time until the database has no unfinished job.
 * @template Worker
 * @param {(handled: (item: number) => void) => Promise<Worker>} start
 * @param {() => Promise<boolean>} anyUnfinished
 * @returns {Promise<Worker>}
 */
async function timeDrain(start, anyUnfinished) {
  const seen = { jobs: 0, total: 0 };
  const began = performance.now();
  const worker = await start((item) => {
    seen.jobs += 1;
    seen.total += item;
  });
  // The database is asked only at the end, so that asking does not slow the worker.
  while (seen.jobs < size || (await anyUnfinished())) await timers.setTimeout(2);
  console.log(JSON.stringify({ seconds: (performance.now() - began) / 1000, ...seen }));
  return worker;
}

module.exports = { amountOf, connectionString, mode, payloads, size, timeDrain };
