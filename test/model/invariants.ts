// What must hold after any sequence. Each check gives a line for each breach, and knows nothing of how Lading works.

import { addressOf } from "./others.js";
import { nameOf, versionOf } from "./recorder.js";
import { sortOfWrite } from "./relay.js";
import { objectsOf } from "./releases.js";

const describeRun = ({ args }) =>
  `\`lading ${args.filter((arg) => /^(\w+|--delete-data)$/.test(arg) && arg !== "json" && arg !== "60s").join(" ")}\``;

/** The lines of a run's first plan that say what `--delete-data` allows. */
const consentIn = ({ firstPlan }) => /Allowed by --delete-data:\n((?: .*\n)*)/.exec(firstPlan?.text ?? "")?.[1] ?? "";

/**
 * No precondition covers a new dependent, or a new object in a Namespace. So one that appears after the guard has listed
 * its kind, and before the DELETE that follows in the same part of the run, cannot be saved.
 */
function cameDuringDeletion({ object, owners, until }, processes, stack) {
  const containers = [`/namespaces/${stack}`, `/gadgets.${stack}.example.com`];
  const roots = [...containers, ...owners.map((owner) => `/${addressOf(owner).type.plural}/${owner.metadata.name}`)];
  return processes.some(({ relay: { log } }) =>
    log.some((deletion, index) => {
      if (deletion.method !== "DELETE" || deletion.status >= 300 || !roots.some((root) => deletion.path.endsWith(root)))
        return false;
      const recent = log.slice(
        log.findLastIndex((entry, at) => at < index && sortOfWrite(entry) === "status"),
        index,
      );
      const lists = recent.filter(
        ({ method, path, watch }) => method === "GET" && !watch && path.endsWith(`/${addressOf(object).type.plural}`),
      );
      return lists.some(({ at }) => at < until);
    }),
  );
}

/** `lost` is the data that is gone, or whose owner is. */
export function dataIsKept({ lost, processes, stack }) {
  const mentions = (line, { metadata }) => new RegExp(`[ /]${metadata.name}\\b`).test(line);
  // A long list ends with "and 2 more", which stands only for what that line's own object owns or contains.
  const isCounted = (line, owners) =>
    /\d more/.test(line) &&
    (/^ +(Namespace|CustomResourceDefinition) /.test(line) || owners.some((owner) => mentions(line, owner)));
  const isNamed = ({ object, owners, from }) =>
    processes
      .filter((run) => run.firstPlan?.at > from)
      .flatMap((run) => consentIn(run).split("\n"))
      .some((line) => mentions(line, object) || isCounted(line, owners));
  const unconsented = lost.filter((datum) => !isNamed(datum));
  const breaches = unconsented.filter((datum) => !cameDuringDeletion(datum, processes, stack));
  return {
    breaches: breaches.map(({ object }) => `data: ${nameOf(object)} is gone, and no consent named it`),
    unsaveable: unconsented.length - breaches.length,
  };
}

/** How `state` differs from an operator at this version, or from its absence. What the run said it keeps may stay. */
function differences(state, stack, operator, version, isKept) {
  const wanted = new Map(
    (version ? objectsOf(stack, operator, version) : []).map((object) => [nameOf(object), object]),
  );
  const missing = [...wanted].filter(([name, { data, stringData }]) => {
    const live = state.get(name);
    return !live || live.data?.version !== data?.version || (stringData && live.data?.token !== btoa(stringData.token));
  });
  const extra = [...state.keys()].filter(
    (name) => name.includes(` ${operator}-`) && !wanted.has(name) && !isKept(name),
  );
  return [
    ...missing.map(([name]) => `${name} is missing or differs`),
    ...extra.map((name) => `${name} is still there`),
  ];
}

export const keptIn = (result) => result.changes.filter(({ action }) => action === "keep");

export function successIsTrue({ runs, recorder, stack }) {
  const succeeded = runs.filter(({ code }) => code === 0);
  // A new install need not know what an uninstall has left, since the inventory that lists it may be lost.
  const leftBefore = (run) =>
    succeeded
      .filter(
        ({ step, until }) => step.command === "uninstall" && until <= run.from && run.step.command.startsWith("apply"),
      )
      .flatMap(({ stdout }) => keptIn(JSON.parse(stdout)));
  return succeeded.flatMap((run) => {
    const result = JSON.parse(run.stdout);
    const [command, named] = run.step.command.split(" ");
    const versionFor = (operator) =>
      command === "apply"
        ? run.step.pins[operator]
        : command === "rollback"
          ? result.operators.find(({ name }) => name === operator)?.version
          : undefined;
    const kept = [...keptIn(result), ...leftBefore(run)].map(({ kind, name }) => `${kind} ${name}`);
    const unattributed = /their operator is not known: (.*)/.exec(run.stderr)?.[1] ?? "";
    const isKept = (name) =>
      kept.includes(name) ||
      run.stderr.replaceAll(`${stack}/`, "").includes(`${name} is kept, though`) ||
      unattributed.replaceAll(`${stack}/`, "").includes(name) ||
      /\d more/.test(unattributed);
    const moments = [
      run.from,
      ...recorder.events.map(({ version }) => version).filter((version) => version > run.from && version <= run.until),
    ];
    const gaps = moments.map((moment) => {
      const state = recorder.stateAt(moment);
      return (named ? [named] : ["a", "b"]).flatMap((operator) =>
        differences(state, stack, operator, versionFor(operator), isKept),
      );
    });
    const closest = gaps.toSorted((a, b) => a.length - b.length)[0];
    return [
      ...(closest.length > 0 ? [`success: ${describeRun(run)} exited 0, but ${closest.join(", ")}`] : []),
      ...(named ? othersReverted(run, named, recorder, stack) : []),
    ];
  });
}

/** A named run's content is its operators as pinned, and all others as the cluster has them. */
function othersReverted(run, named, recorder, stack) {
  const others = (object) => JSON.stringify((object.spec.components ?? []).filter(({ name }) => name !== named));
  return run.relay.log
    .filter((entry) => sortOfWrite(entry) === "spec" && entry.status < 300)
    .flatMap(({ reply }) => {
      const written = JSON.parse(reply);
      const before = recorder.stateAt(versionOf(written) - 1).get(`Stack ${stack}`);
      return before && others(before) !== others(written)
        ? `success: ${describeRun(run)} exited 0, and changed an operator that it did not name`
        : [];
    });
}

/**
 * What `holdsData` may stay, and so may what the plan keeps for a reason that `mayStay` accepts.
 * `ours` names all that has the Stack's marks.
 */
export function plainApplyConverges({
  last,
  again,
  pins,
  state,
  ours,
  pinned,
  stack,
  holdsData,
  mayStay,
  leftRecords,
}) {
  if (last.error) return [`recovery: the last apply failed: ${last.error.message}`];
  const kept = keptIn(last.result)
    .filter(mayStay)
    .map(({ kind, name }) => `${kind} ${name}`)
    .concat(holdsData);
  return [
    ...["a", "b"].flatMap((operator) =>
      differences(state, stack, operator, pins[operator], (name) => kept.includes(name)),
    ),
    ...ours.filter((name) => !pinned.includes(name) && !kept.includes(name)).map((name) => `${name} is left behind`),
    ...pinned.filter((name) => !ours.includes(name)).map((name) => `${name} is not installed`),
    ...leftRecords.map((name) => `${name} is left behind`),
    ...(again.hasChanges ? ["a plan still has changes"] : []),
  ].map((line) => `recovery: after the last apply, ${line}`);
}

/** `generated` are the passwords that the chart made. */
export function secretsAreHidden(outputs, generated) {
  const known = [
    ...generated,
    ...["a1", "a2", "a3", "b1", "b2", "b3", "users", "filled"].map((name) => `canary-${name}-token`),
  ];
  const text = outputs.join("\n");
  const shown = known.filter((value) => text.includes(value) || text.includes(btoa(value)));
  return shown.length > 0 ? [`secrecy: the output shows ${shown.join(", ")}`] : [];
}
