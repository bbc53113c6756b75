// What a seed stands for: a world, and the steps that happen in it. Everything here is plain data, so that a failing
// sequence can be printed, shortened and replayed.
import fc from "fast-check";

const weighted = (pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const oneOf = (...values) => fc.constantFrom(...values);
const sometimes = (inTen) => fc.nat(9).map((drawn) => drawn < inTen);
const step = (name, fields = {}) => fc.record({ do: fc.constant(name), ...fields }, { noNullPrototype: true });
const pins = fc.record({ a: oneOf(1, 2, 2, 3), b: oneOf(1, 2, 2, 3) }, { noNullPrototype: true });
const index = fc.nat(11);

/** A run goes on until it ends, or until its first write of this sort, which is then held back. See `sortOfWrite`. */
const holdAt = oneOf(null, null, null, "spec", "spec", "inventory", "status", "object", "object", "object", "delete");

const run = step("run", {
  cli: oneOf(0, 1),
  command: weighted([
    [4, oneOf("apply")],
    [4, oneOf("apply a", "apply b")],
    [2, oneOf("rollback")],
    [2, oneOf("uninstall", "uninstall", "uninstall b")],
  ]),
  pins,
  deleteData: sometimes(2),
  holdAt,
});

const actor = oneOf(0, 1, "controller");

const others = weighted([
  [4, step("mark", { target: index })],
  [2, step("fill", { target: index })],
  [
    5,
    step("create", {
      kind: oneOf("Widget", "PersistentVolumeClaim", "Secret", "ConfigMap", "Gadget"),
      owner: fc.option(index, { freq: 4 }),
      indirectly: sometimes(2),
    }),
  ],
  [1, step("own", { owner: index, target: index })],
  [4, step("lose", { what: oneOf("inventory", "inventory", "content", "history", "secrets", "stack", "lease") })],
  [3, step("restore", { what: oneOf("inventory", "inventory", "secrets", "stack", "everything"), moment: index })],
  [2, step("kill", { actor })],
  [1, step("freeze", { actor })],
  [1, step("silence", { actor })],
  // Held writes pass, frozen processes go on, and new connections work again.
  [2, step("resume")],
  // Every run that can end by itself does, if need be after a Lease has expired.
  [1, step("wait")],
]);

const sequence = fc.record(
  {
    /** Whether a controller runs. */
    controller: sometimes(5),
    /** Whether the project also has a Namespace, a CRD, a Deployment and a chart that generates a password. */
    full: sometimes(2),
    steps: fc
      .array(fc.tuple(fc.array(others, { maxLength: 1 }), run, fc.array(others, { maxLength: 3, size: "max" })), {
        minLength: 2,
        maxLength: 3,
      })
      .map((rounds) => rounds.flat(2)),
    /** What the last, plain apply installs. */
    pins,
  },
  { noNullPrototype: true },
);

export const sequenceOf = (seed) => fc.sample(sequence, { seed, numRuns: 1, unbiased: true })[0];

function* simplerThan(from) {
  for (const key of ["full", "controller"]) if (from[key]) yield { ...from, [key]: false };
  for (const at of [...from.steps.keys()].reverse()) yield { ...from, steps: from.steps.toSpliced(at, 1) };
  for (const [at, one] of from.steps.entries()) {
    if (one.deleteData) yield { ...from, steps: from.steps.with(at, { ...one, deleteData: false }) };
    if (one.holdAt) yield { ...from, steps: from.steps.with(at, { ...one, holdAt: null }) };
  }
}

/** Drops whatever `stillFails` does not need, until nothing more can go. Each try runs real processes, so they are few. */
export async function shrink(failing, stillFails) {
  for (const simpler of simplerThan(failing)) if (await stillFails(simpler)) return shrink(simpler, stillFails);
  return failing;
}
