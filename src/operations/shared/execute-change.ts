import { LadingError } from "../../base/errors.js";
import { assertApplicable, faultError } from "../../install/plan/plan.js";
import type { Config } from "../../project/config/config.js";
import { assertExpected, commitChange } from "../../stack/change/commit.js";
import { type ChangeRequest, prepareChange } from "../../stack/change/prepare.js";
import { describePrepared, type Plan } from "./plan-result.js";
import { type StackOptions, withStack } from "./with-stack.js";

/** What every function that changes a cluster takes. */
export interface WriteOptions {
  /** `false` keeps the order and waits for CRDs, but takes workloads and Jobs as done once they are written. */
  wait?: boolean | undefined;
  /** Applies only the plan that has this id. */
  expect?: string | undefined;
  /**
   * Is given the plan before any write, and again if it had to be made anew. Each change's `outcome` is set in it as the
   * run goes on, so it also tells how far a run got that failed.
   */
  onPlan?: ((plan: Plan) => void) | undefined;
  /** Is asked before a plan with changes is carried out. The time that it takes does not count towards `timeout`. */
  confirm?: ((plan: Plan) => boolean | Promise<boolean>) | undefined;
}

/** @internal Plans a change, shows it, asks, and carries it out. */
export function executeChange(
  options: StackOptions & WriteOptions,
  config: Config | undefined,
  request: ChangeRequest,
  purge = false,
): Promise<Plan> {
  const { wait = true, onPlan, confirm } = options;
  return withStack(options, config, async (timed) => {
    let [prepared, result] = await timed(async (context) => {
      const first = await prepareChange(context, request);
      return [first, describePrepared(context, first)] as const;
    });
    const fault = faultError(prepared.plan);
    if (fault) throw fault;
    result.hasChanges ||= purge;
    onPlan?.(result);
    assertApplicable(prepared.plan);
    assertExpected(prepared, options.expect);
    const isAsked = confirm !== undefined && result.hasChanges;
    if (isAsked && !(await confirm(result))) throw new LadingError("declined", "nothing was changed");

    await timed((context) =>
      commitChange(context, prepared, {
        ...{ wait, purge, isStale: isAsked, expect: isAsked ? prepared.id : options.expect },
        onReplan(again) {
          [prepared, result] = [again, describePrepared(context, again)];
          onPlan?.(result);
        },
      }),
    );
    return result;
  });
}
