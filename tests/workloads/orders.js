// Takes orders on standard input, and answers each with a checksum. Answers go
// to descriptor 3, because --trace-gc has standard output. It blocks between
// orders, so that nothing is collected then.
'use strict';
const fs = require('fs');
const { Worker, isMainThread, parentPort, workerData } =
  require('worker_threads');

const BATCH = 20000;
const kept = [];
let held = null;

// Each batch outlives some scavenges, so that the old generation fills too.
function allocate(round, slots) {
  const batch = [];
  for (let i = 0; i < BATCH; i++) batch.push({ round, pair: [i, round] });
  kept[round % slots] = batch;
  return batch[round % BATCH].pair[0];
}

async function inWorker(rounds) {
  const worker = new Worker(__filename, { workerData: rounds });
  let sum;
  worker.on('message', (answer) => { sum = answer; });
  await new Promise((resolve) => worker.on('exit', resolve));
  return sum;
}

const orders = {
  go: async () => await orders.churn(60) + orders.major(1),
  async churn(rounds) {
    let sum = 0;
    for (let round = 0; round < rounds; round++) {
      sum += allocate(round, 16);
      // V8 also collects in tasks, which need the event loop.
      if (round % 8 === 7) await new Promise(setImmediate);
    }
    return sum;
  },
  major(times) {
    for (let i = 0; i < times; i++) gc();
    return times;
  },
  async churn_for(seconds) {
    for (const end = Date.now() + 1000 * seconds; Date.now() < end;) {
      await orders.churn(16);
    }
    return 0;
  },
  hold(thousands) {
    for (let i = 0; i < 1000 * thousands; i++) held = { next: held };
    return thousands;
  },
  // Each one's start and length, and its time off the CPU, in seconds.
  timed_major(times) {
    const waited = () =>
      fs.readFileSync('/proc/thread-self/schedstat', 'ascii').split(' ')[1];
    gc(); // It may have to finish some marking first.
    return Array.from({ length: times }, () => {
      // Samples cannot tell one pause's end from the next one's start.
      for (const until = Date.now() + 15; Date.now() < until;);
      const before = waited();
      const start = Date.now();
      gc();
      return [start / 1e3, (Date.now() - start) / 1e3,
        (waited() - before) / 1e9];
    });
  },
  minor(times) {
    for (let i = 0; i < times; i++) gc({ type: 'minor' });
    return times;
  },
  statistics() {
    const v8 = require('v8');
    gc();
    return v8.getHeapStatistics();
  },
  // Keeps libuv's threads busy, with work that is not GC's.
  hash: (count) => Promise.all(Array.from({ length: count }, () => new Promise(
    (done) => require('crypto').pbkdf2('', '', 2e5, 8, 'sha256', () => done())))),
  snapshot() {
    require('v8').getHeapSnapshot().destroy();
    return 0;
  },
  workers: (count) => Promise.all(
    Array.from({ length: count }, (_, i) => inWorker(40 + 20 * i))),
};

function readLine() {
  const byte = Buffer.alloc(1);
  let line = '';
  while (fs.readSync(0, byte) && byte[0] !== 10) line += byte;
  return line;
}

async function serve() {
  fs.writeSync(3, `${process.pid}\n`);
  for (let line; (line = readLine());) {
    const [name, number] = line.split(' ');
    fs.writeSync(3, `${JSON.stringify(await orders[name](Number(number)))}\n`);
  }
}

if (isMainThread) serve();
else orders.churn(workerData).then((sum) => parentPort.postMessage(sum));
