import { PART_OF } from "../../src/install/ownership.js";
import { tolerate } from "../../src/kube/api-error.js";
import { deleteObject, getObject, listObjects } from "../../src/kube/resources.js";
import { apply } from "../../src/operations/apply.js";
import { plan } from "../../src/operations/plan.js";
import { ownerOf } from "../../src/stack/api/stack.js";
import { api, configMap, deployment, namespace } from "../support/stack.js";
import { dataIsKept, plainApplyConverges, secretsAreHidden, successIsTrue } from "./invariants.js";
import { addressOf, administratorOf, usersOf } from "./others.js";
import { startProcesses } from "./processes.js";
import { nameOf, startRecorder } from "./recorder.js";
import { startRelay } from "./relay.js";
import { extrasOf, gadgetCrd, objectsOf, projectsOf, secret, widget } from "./releases.js";

/** Plays one sequence with the build in `dist`, on a Stack of its own. Gives the breaches, and what the processes said. */
export async function play({ kubeconfig, cluster }, dist, { controller, full, scripted, steps, pins }) {
  const stack = `m${crypto.randomUUID().slice(0, 8)}`;
  const projectFor = projectsOf(stack, full);
  const said = [];
  if (!full) await api(cluster).apply(namespace(stack));

  // The first and the last apply are not disturbed, so they call the library and spare a process each.
  const relay = await startRelay(kubeconfig, stack, () => {});
  const options = {
    kubeconfig: relay.kubeconfig,
    timeout: 120_000,
    report: (event) => said.push(JSON.stringify(event)),
  };
  const recorder = await startRecorder(cluster, stack);
  const administrator = administratorOf(cluster, stack);
  let processes;
  try {
    await apply({ ...options, kubeconfig, dir: await projectFor({ a: 1, b: 1 }) });
    processes = await startProcesses({ kubeconfig, stack, dist, withController: controller, scripted });
    const shipped = () =>
      [...recorder.stateAt().values()]
        .filter(({ metadata }) => /^[ab]-(?!main)/.test(metadata.name))
        .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
    const users = usersOf(cluster, stack, shipped);
    const runs = [];
    const ended = [];

    async function startRun(step) {
      const flags = [
        "--yes",
        "--allow-breaking",
        "--timeout",
        "60s",
        "-o",
        "json",
        ...(step.deleteData ? ["--delete-data"] : []),
      ];
      let from;
      const run = await processes.run(
        step.cli,
        [...step.command.split(" "), ...flags],
        await projectFor(step.pins),
        step.holdAt,
        async () => {
          from = await recorder.now();
        },
      );
      runs.push(Object.assign(run, { step, from }));
      ended.push(run.done.then(recorder.now).then((until) => Object.assign(run, { until })));
    }

    for (const step of steps) {
      if (steps.some((one) => one.do === "restore")) await administrator.remember();
      if (step.do === "run") await startRun(step);
      else if (step.do === "resume") await processes.resume();
      else if (step.do in users) await users[step.do](step);
      else if (step.do in administrator) await administrator[step.do](step);
      else if (step.do !== "wait") await processes.disturb(step.do, step.actor);
      await processes.settle({ patiently: step.do === "wait" });
    }
    await processes.resume();
    await Promise.all(ended);

    // Only through a relay does a run see this sequence's controller.
    const final = { ...options, dir: await projectFor(pins), ...(!controller && { kubeconfig }) };
    const last = await apply(final).then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    const again = last.error ? undefined : await plan({ ...final, kubeconfig });
    await recorder.catchUp();

    const exists = async (object) => {
      const live = await getObject(cluster, addressOf(object)).catch(tolerate("not-served"));
      return live?.metadata.uid === object.metadata.uid && !live.metadata.deletionTimestamp;
    };
    // The chart's password is data from the start.
    const passwords = recorder.events
      .filter(({ object }) => object.metadata.name === "generated")
      .map(({ object }) => object);
    const data = [...users.data, ...passwords.map((object) => ({ object, owners: [], from: 0, until: 0 }))];
    const isThere = await Promise.all(
      data.map(async ({ object, owners }) => (await Promise.all([object, ...owners].map(exists))).every(Boolean)),
    );
    const kept = dataIsKept({ lost: data.filter((_, index) => !isThere[index]), processes: processes.all, stack });

    const holdsData = users.data.flatMap(({ object, owners }) => [object, ...owners]).map(nameOf);
    const lostStack = steps.some(({ what }) => what === "stack" || what === "everything");
    // Without the Stack's own word, marks alone do not make an object prunable. It is kept, and the plan says so.
    const mayStay = ({ kind, notes }) =>
      kind === "CustomResourceDefinition" ||
      (lostStack && /no revision/.test(notes)) ||
      (kind === "Secret" &&
        /generated/.test(notes) &&
        steps.some(({ what }) => /content|secrets|everything/.test(what)));
    const pinned = [
      ...objectsOf(stack, "a", pins.a),
      ...objectsOf(stack, "b", pins.b),
      ...(full ? [...extrasOf(stack, pins.a), secret(stack, "generated")] : []),
    ];
    const kinds = [configMap, secret, widget, deployment, namespace, gadgetCrd].map((make) => addressOf(make(stack)));
    const marked = await Promise.all(
      kinds.map((kind) =>
        listObjects(cluster, kind, { labelSelector: `${PART_OF}=${ownerOf(stack).applySet}`, metadataOnly: true }),
      ),
    );
    const pending = await getObject(cluster, addressOf(secret("lading-system", `${stack}.volatile`)));

    const outputs = [
      ...processes.all.flatMap(({ stdout, stderr }) => [stdout, stderr]),
      ...said,
      JSON.stringify([last.result, last.error?.message, again]),
      ...recorder.events.filter(({ object }) => object.kind === "Stack").map(({ object }) => JSON.stringify(object)),
    ];
    const breaches = [
      ...kept.breaches,
      ...successIsTrue({ runs, recorder, stack }),
      ...plainApplyConverges({
        last,
        again,
        pins,
        stack,
        holdsData,
        mayStay,
        state: recorder.stateAt(),
        ours: marked.flat().map(nameOf),
        pinned: pinned.map(nameOf),
        leftRecords: pending ? [nameOf(pending)] : [],
      }),
      ...secretsAreHidden(
        outputs,
        passwords.map(({ data }) => atob(data.password)),
      ),
      ...processes.all
        .filter(({ stderr }) => /^\s+at .*\.js:\d+|"code":"internal"|Cannot read prop/m.test(stderr))
        .map(({ args }) => `crash: lading ${args[0]} met a bug`),
    ];
    const transcript = [
      ...processes.all.map(({ args, code, stderr }) => `$ lading ${args.join(" ")}  # exit ${code}\n${stderr}`),
      ...said.filter((line) => !line.includes('"object"')),
    ].join("\n");
    return { breaches, transcript, unsaveable: kept.unsaveable, exits: runs.map(({ code }) => code) };
  } finally {
    recorder.stop();
    await processes?.stop();
    relay.close();
    await administrator.clear();
    // Every CRD that stays makes later deletions list one more kind.
    if (full) await deleteObject(cluster, addressOf(gadgetCrd(stack)));
  }
}
