// Times `guard` beside cc-safety-net on the project's corpus, in process and as a hook. No command is run.
// Usage: npm install --prefix PEER cc-safety-net && node benches/cli/compare.mjs GUARD PEER
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const [guard, peer] = process.argv.slice(2).map((path) => resolve(path));
const dist = join(peer, "node_modules/cc-safety-net/dist");
const home = mkdtempSync(join(tmpdir(), "guard-bench-"));
const cwd = join(home, "project");
mkdirSync(cwd);
process.env.HOME = home;
const { checkCommand } = await import(pathToFileURL(join(dist, "api.js")));

const corpus = new URL("../../crates/smtguard/tests/corpus/cli.jsonl", import.meta.url);
const jsonLines = (text) => text.trim().split("\n").map((line) => JSON.parse(line));
const cases = jsonLines(readFileSync(corpus, "utf8")).filter(({ expect }) => ["proved", "refuted"].includes(expect));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function timed(work) {
  const start = performance.now();
  const result = work();
  return { micros: 1000 * (performance.now() - start), result };
}

// Each side goes through the corpus three times, and the last round counts.
const requests = cases.map(({ expect, ...request }) => `${JSON.stringify(request)}\n`).join("");
const batch = spawnSync(guard, ["batch", "--jobs", "1"], { input: requests.repeat(3), encoding: "utf8" });
const ours = jsonLines(batch.stdout).slice(-cases.length);
const round = () => cases.map(({ artifact }) => timed(() => checkCommand({ command: artifact, cwd })));
const theirs = [round(), round(), round()][2];

const input = JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "Bash", cwd, tool_input: { command: "git status && npm test" } });
const hooks = [[guard, "hook", "claude"], [process.execPath, join(dist, "bin/cc-safety-net.js"), "hook", "--claude-code"]];
// A small shell makes the calls, since starting a process from Node costs more than a whole call of `guard`.
const CALLS = 10;
const loop = `for _ in $(seq ${CALLS}); do "$@" < message.json > /dev/null || exit; done`;
writeFileSync(join(cwd, "message.json"), input);
function callHook(hook) {
  const { micros, result } = timed(() => spawnSync("sh", ["-c", loop, "sh", ...hook], { cwd }));
  if (result.status !== 0) throw new Error(`${hook[0]}: ${result.stderr}`);
  return micros / CALLS;
}
const calls = Array.from({ length: 5 }, () => hooks.map(callHook));
rmSync(home, { recursive: true });

const count = (expect, holds) => cases.filter((each, index) => each.expect === expect && holds(index)).length;
const row = (results, hook, allows) => ({
  "in process, us": Math.round(median(results.map(({ micros }) => micros))),
  "hook call, us": Math.round(median(calls.map((pair) => pair[hook]))),
  "harmful let through": count("refuted", allows),
  "everyday stopped": count("proved", (index) => !allows(index)),
});
console.table({
  guard: row(ours, 0, (index) => ours[index].verdict === "proved"),
  "cc-safety-net": row(theirs, 1, (index) => theirs[index].result.kind === "allow"),
});
console.log(`${count("refuted", () => true)} harmful and ${count("proved", () => true)} everyday commands`);

// The rows that benches/rows.py reads. A hook is taken to decide as its library does.
const rows = [
  ["smtguard", ours, (index) => ours[index].verdict === "proved"],
  ["cc-safety-net", theirs, (index) => theirs[index].result.kind === "allow"],
].flatMap(([tool, results, allows], side) => {
  const right = count("proved", allows) + count("refuted", (index) => !allows(index));
  const times = { "Shell commands": results.map(({ micros }) => micros), "A hook call": calls.map((pair) => pair[side]) };
  return Object.entries(times).map(([work, micros]) => `${JSON.stringify({ work, tool, right, cases: cases.length, ms: median(micros) / 1000 })}\n`);
});
if (process.env.GUARD_ROWS) appendFileSync(process.env.GUARD_ROWS, rows.join(""));
