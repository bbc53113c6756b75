import { LadingError } from "../../base/errors.js";
import type { Change } from "../../install/change.js";
import { changesOf } from "../../install/plan/model.js";
import { assertApplicable, assertNoFaults } from "../../install/policy/gate.js";
import type { OnChange } from "../../install/run/change-set.js";
import type { Config } from "../../project/config/config.js";
import type { StackContext } from "../../stack/api/stack.js";
import { assertExpected, commitChange } from "../../stack/change/commit.js";
import type { ChangeRequest, PreparedChange } from "../../stack/change/model.js";
import { changedNotes } from "../../stack/change/notes.js";
import { prepareChange } from "../../stack/change/prepare.js";
import { assertSecretsRead, warnOfUnreadSecrets } from "../../stack/steps/secrets.js";
import { describePrepared, maskedChange, type Plan } from "./plan-result.js";
import { type StackOptions, withStack } from "./with-stack.js";

/** What every function that changes a cluster takes. */
export interface WriteOptions {
  /** `false` keeps the order and waits for CRDs, but takes workloads and Jobs as done once they are written. */
  wait?: boolean | undefined;
  /** Applies only the plan that has this id. */
  expect?: string | undefined;
  /**
   * Called with the plan before any write, and again after each new plan. Each change's `outcome` is set in it as the
   * run goes on, so it also tells how far a run got that failed.
   */
  onPlan?: ((plan: Plan) => void) | undefined;
  /** Called before a plan with changes is executed. The time that it takes does not count towards `timeout`. */
  confirm?: ((plan: Plan) => boolean | Promise<boolean>) | undefined;
}

/** @internal Plans a change, shows it, asks, and executes it. */
export function executeChange(
  options: StackOptions & WriteOptions,
  config: Config | undefined,
  request: ChangeRequest,
  purge = false,
): Promise<Plan> {
  const { wait = true, onPlan, confirm } = options;
  return withStack(options, config, async (timed) => {
    const { prepared, context } = await timed(async (context) => ({
      context,
      prepared: await prepareChange(context, request),
    }));
    assertSecretsRead(prepared);
    assertNoFaults(prepared.plan);
    warnOfUnreadSecrets(context, prepared);
    let shown = show(context, prepared);
    shown.result.hasChanges ||= purge;
    onPlan?.(shown.result);
    assertApplicable(prepared.plan);
    assertExpected(prepared, options.expect);
    const isAsked = confirm !== undefined && shown.result.hasChanges;
    if (isAsked && !(await confirm(shown.result))) throw new LadingError("declined", "nothing was changed");
    const notes = await timed(() => changedNotes(context, prepared, shown.result.revision));
    await timed(() =>
      commitChange(context, prepared, {
        wait,
        purge,
        isStale: isAsked,
        expect: isAsked ? prepared.id : options.expect,
        onChange: (planned, actual) => shown.update(planned, actual),
        onReplan(again) {
          shown = show(context, again);
          onPlan?.(shown.result);
        },
      }),
    );
    return Object.assign(shown.result, notes.length > 0 && { notes });
  });
}

/** The engine's plan is immutable. The caller's is a copy, which is kept up to date as the run goes on. */
function show(context: StackContext, prepared: PreparedChange): { result: Plan; update: OnChange } {
  const result = describePrepared(context, prepared);
  const copies = new Map(changesOf(prepared.plan).map((change, index) => [change, result.changes[index]]));
  function update(planned: Change, actual: Change): void {
    const copy = copies.get(planned);
    for (const key of Object.keys(copy ?? {})) if (!(key in actual)) delete copy?.[key as keyof Change];
    if (copy) Object.assign(copy, maskedChange(context.redactor, actual));
  }
  return { result, update };
}
