import { formatDuration, pause, startDeadline } from "../../base/async/deadline.js";
import { LadingError } from "../../base/errors.js";
import { diagnose } from "../../install/readiness/diagnose.js";
import { statesOf } from "../../install/readiness/wait.js";
import { addressOf } from "../../install/resource-types.js";
import { Discovery } from "../../kube/discovery.js";
import { assertSpecUnchanged } from "../api/concurrent-change.js";
import { connectionOf, requireStack, type StackContext } from "../api/stack.js";
import { type HealthSubject, listHealthSubjects, whyUnhealthy } from "./objects.js";

/** Watches the Stack's objects for this many milliseconds, and throws as soon as one is not ready. */
export async function soak(context: StackContext, duration: number): Promise<void> {
  const { cluster, report } = context;
  const stack = await requireStack(context);
  const subjects = [...(await listHealthSubjects(context, stack)).values()];
  const discovery = new Discovery(cluster, context.signal);
  report({ type: "note", message: `Soaking: everything must stay ready for ${formatDuration(duration)}.` });

  const { signal, cancel } = startDeadline(undefined, context.signal);
  const follow = async (subject: HealthSubject, onSeen: () => void) => {
    const type = await discovery.anyVersion(subject.ref);
    for await (const live of type ? statesOf({ cluster, signal }, addressOf(type, subject.ref)) : [undefined]) {
      const why = (await whyUnhealthy({ cluster, signal }, subject, live))?.why;
      if (why) {
        const details = live && (await diagnose(connectionOf(context), live));
        throw new LadingError("not-ready", `it did not stay ready: ${why}`, { object: subject.ref, details });
      }
      onSeen();
    }
  };
  try {
    await new Promise((resolve, reject) => {
      // The time counts from when every object has been seen ready.
      const seen = subjects.map((subject) => new Promise<void>((onSeen) => follow(subject, onSeen).catch(reject)));
      Promise.all(seen)
        .then(() => pause(duration, signal))
        .then(resolve, reject);
    });
  } finally {
    cancel();
  }
  await assertSpecUnchanged(context, stack, undefined);
}
