// Programs that earn advice, or do not. Arguments: a scene, then its numbers.
'use strict';
const MIB = 1 << 20;
// A shorter run gets no advice.
const LEAST_MS = 1200;

const record = (id) => ({ id, tags: [id, id + 1], name: `item ${id}` });
// 6,500 records take about a MiB.
const records = (count) => Array.from({ length: count }, (_, id) => record(id));
const catalogue = (mib) => Array.from({ length: mib }, () => records(6500));
const nextTurn = () => new Promise(setImmediate);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Each request's data lives until so many later ones have come. It drops some at
// once: if nearly all survived, V8 would allocate them in the old space.
async function serve(count, inFlight) {
  const open = [];
  for (let request = 0; request < count; request++) {
    open[request % inFlight] = records(3000).slice(1000);
    if (request % 16 === 0) await nextTurn();
  }
}

const scenes = {
  requests: serve,
  async cache(mib, count) {
    // V8 would take waits for a CPU as a sign that the heap is too full.
    require('v8').setFlagsFromString(
      '--no-detect-ineffective-gcs-near-heap-limit');
    globalThis.kept = catalogue(mib);
    await serve(count, 32);
  },
  async buffers(count, reuse) {
    globalThis.kept = catalogue(16);
    const pool = [];
    for (let upload = 0; upload < count; upload++) {
      const slot = upload % 16;
      if (!reuse || !pool[slot]) pool[slot] = Buffer.allocUnsafe(4 * MIB);
      pool[slot][0] = upload;
      await nextTurn();
    }
  },
  async hoard() {
    await sleep(LEAST_MS);
    for (const kept = []; ; await nextTurn()) kept.push(records(2000));
  },
  async crash() {
    globalThis.kept = catalogue(48);
    process.abort();
  },
  // Answers HTTP, and remembers the sessions of so many requests.
  service(port, remembered) {
    const sessions = [];
    let served = 0;
    require('http').createServer((request, response) => {
      sessions[served++ % remembered] = records(1000);
      response.end(`${JSON.stringify(records(1000)).length}`);
    }).listen(port, '127.0.0.1');
  },
};

const [scene, ...numbers] = process.argv.slice(2);
sleep(LEAST_MS);
scenes[scene](...numbers.map(Number));
