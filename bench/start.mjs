// What it costs to start Lading at all.
import { atMost, CLI, takeTurns, timed } from "./measure.mjs";

export async function benchStart({ runs }) {
  const run = (args) => async () => ({ milliseconds: (await timed(process.execPath, args)).seconds * 1000 });
  const rows = await takeTurns(runs * 7, { "lading --help": run([CLI, "--help"]), "node -e 0": run(["-e", "0"]) });
  const more = rows["lading --help"].milliseconds - rows["node -e 0"].milliseconds;
  return { rows, targets: [atMost("--help, milliseconds more than Node", more, 60)] };
}
