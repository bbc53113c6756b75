import { cached } from "../base/collections.js";
import { describeObject, describePlace } from "../base/errors.js";
import type { LadingEvent, ObjectState, Report } from "../base/events.js";
import { dim, draw, green, isInteractive, type Line, red, say, yellow } from "./terminal.js";
import { sayWrapped, widthOf, wrapLines } from "./wrap.js";

type ObjectEvent = Extract<LadingEvent, { type: "object" }>;
type ProgressEvent = Extract<LadingEvent, { type: "progress" }>;
type Objects = Map<string, ObjectEvent>;

const FRAME_MILLISECONDS = 80;
const BAR_WIDTH = 24;
const DONE = green("✓");

/** Draws events on standard error: live progress bars on a terminal, and plain lines elsewhere. */
export class Reporter {
  readonly #live = isInteractive(process.stderr) && !process.env.CI;
  readonly #operators = new Map<string, Objects>();
  readonly #tasks = new Map<string, ProgressEvent>();
  readonly #warned = new Set<string>();
  #drawnLines = 0;
  #frame: NodeJS.Timeout | undefined;

  readonly report: Report = (event) => {
    if (event.type === "note") this.#log(event.message);
    else if (event.type === "warning")
      this.#warn(`${event.place ? `${describePlace(event.place)}: ` : ""}${event.message}`);
    else if (event.type === "progress") this.#advance(event);
    else this.#track(event);
    if (this.#live) this.#frame ??= setTimeout(() => this.#redraw(), FRAME_MILLISECONDS).unref();
  };

  /** Draws the progress bars a last time, and leaves them on the screen. Call it before printing anything else. */
  settle(): void {
    if (this.#live) this.#redraw();
    this.#drawnLines = 0;
    this.#operators.clear();
    this.#tasks.clear();
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.#log([yellow("warning: "), message]);
    this.#warned.add(message);
  }

  #advance(event: ProgressEvent): void {
    const { task, done, total, detail } = event;
    const tenths = (count: number) => Math.floor((10 * count) / Math.max(total, 1));
    const before = this.#tasks.get(task);
    this.#tasks.set(task, event);
    if (this.#live) return;
    if (detail) say(`${task}: ${detail} (${done}/${total})`);
    else if (tenths(done) > tenths(before?.done ?? 0)) say(`${task}: ${done}/${total}`);
  }

  #track(event: ObjectEvent): void {
    const objects = cached(this.#operators, event.operator, (): Objects => new Map());
    const name = describeObject(event.object);
    const key = `${event.object.apiVersion} ${name}`;
    const before = objects.get(key);
    // A failure has no detail of its own, so the last cause stays on the screen.
    objects.set(key, event.state === "failed" && before?.isBlocked ? { ...event, detail: before.detail } : event);
    if (this.#live || !event.detail || (before?.state === event.state && before.detail === event.detail)) return;
    say(`${event.operator}: ${name} ${event.detail}`);
  }

  #log(line: Line): void {
    this.#erase();
    sayWrapped(line);
  }

  #erase(): void {
    if (this.#drawnLines > 0) process.stderr.write(`\x1b[${this.#drawnLines}A\x1b[0J`);
    this.#drawnLines = 0;
  }

  #redraw(): void {
    clearTimeout(this.#frame);
    this.#frame = undefined;
    const width = Math.max(0, ...[...this.#operators.keys(), ...this.#tasks.keys()].map((name) => name.length));
    const all = [
      ...[...this.#tasks.values()].flatMap(({ task, done, total, detail = "" }) =>
        rows(task.padEnd(width), done, total, false, done < total ? detail : ""),
      ),
      ...[...this.#operators].flatMap(([name, objects]) => operatorRows(name.padEnd(width), [...objects.values()])),
    ];
    // Lines above the top of the screen could not be erased. Finished bars give way to those that say something.
    const room = Math.max((process.stderr.rows || 24) - 2, 1);
    const lines = (all.length > room ? all.filter((line) => [line].flat()[0] !== DONE) : all).slice(0, room);
    this.#erase();
    // Wrapping is off while the bars are drawn, so that each row is one line to erase.
    if (lines.length > 0)
      process.stderr.write(`\x1b[?7l${lines.map((l) => `${draw(l, process.stderr)}\n`).join("")}\x1b[?7h`);
    this.#drawnLines = lines.length;
  }
}

function operatorRows(name: string, objects: ObjectEvent[]): Line[] {
  const inState = (state: ObjectState) => objects.filter((object) => object.state === state);
  const [failed] = inState("failed");
  const shown = failed ?? objects.find(({ isBlocked }) => isBlocked) ?? inState("waiting")[0];
  const note = shown ? `${describeObject(shown.object)} ${shown.detail ?? ""}`.replace(/\s+/g, " ") : "";
  return rows(name, inState("done").length, objects.length, failed !== undefined, note);
}

/** A bar, with its note beside it or, if that has no room, below it. */
function rows(name: string, done: number, total: number, hasFailed: boolean, note: string): Line[] {
  const filled = Math.min(Math.floor((BAR_WIDTH * done) / Math.max(total, 1)), BAR_WIDTH);
  const mark = hasFailed ? red("✗") : done >= total ? DONE : yellow("•");
  const start = ` ${name}  ${"━".repeat(filled)}`;
  const count = `  ${done}/${total}  `;
  const bar = [mark, start, dim("─".repeat(BAR_WIDTH - filled)), count];
  const width = widthOf(process.stderr);
  if (note.length <= Math.max(width - name.length - BAR_WIDTH - count.length - 5, 0)) return [[...bar, dim(note)]];
  // The terminal would cut a word that is wider than it, such as an image with its digest.
  const pieces = note.replaceAll("`", "'").replace(new RegExp(`\\S{${Math.max(width - 6, 10)}}(?=\\S)`, "g"), "$& ");
  return [bar, ...wrapLines([dim(`    ${pieces}`)], width)];
}
