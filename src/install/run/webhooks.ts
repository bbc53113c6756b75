import { backoff, pause } from "../../base/deadline.js";
import { LadingError } from "../../base/errors.js";
import { listAt, textAt } from "../../base/json.js";
import { isApiError } from "../../kube/api-error.js";
import type { KubeObject } from "../../manifest/object.js";
import { isWebhookConfiguration } from "../order/webhooks.js";
import { isTimeout } from "../readiness/wait.js";

/** The name of the admission webhook that a message of the server's is about. */
const webhookIn = (message: string) => /webhook "([^"]+)"/.exec(message)?.[1];

export function configures(object: KubeObject | undefined, webhook: string | undefined): boolean {
  const isIt = (entry: unknown) => textAt(entry, "name") === webhook;
  return object !== undefined && isWebhookConfiguration(object) && listAt(object, "webhooks").some(isIt);
}

/**
 * Does `work` again for as long as a webhook that it needs does not answer. `onBlocked` is told each time, and may end
 * the tries with `true`, which gives `undefined`. At the deadline the error names the webhook.
 */
export async function pastWebhooks<T>(
  signal: AbortSignal,
  work: () => Promise<T>,
  onBlocked: (webhook: string | undefined) => Promise<boolean> | boolean = () => false,
): Promise<T | undefined> {
  let obstacle: LadingError | undefined;
  for (let attempt = 0; ; attempt++) {
    try {
      if (obstacle) await pause(backoff(attempt, 20, 1000), signal);
      return await work();
    } catch (error) {
      if (obstacle && error === signal.reason && isTimeout(signal)) {
        const cause = obstacle.summary.replace("Internal error occurred: ", "");
        throw new LadingError(obstacle.code, `it could not be written in time: ${cause}`, { hint: obstacle.hint });
      }
      if (!isApiError(error, "webhook-unreachable")) throw error;
      obstacle = error;
      if (await onBlocked(webhookIn(error.summary))) return undefined;
    }
  }
}
