import { canonicalJson, numberAt, parseJson, recordAt, textAt } from "../../base/json.js";
import { refuseNewerFormat } from "../../base/newer-format.js";
import { fieldsOwnedBy } from "../../install/apply/field-sets.js";
import { SYSTEM_NAMESPACE } from "../../install/ownership.js";
import { applyObject, getObject } from "../../kube/resources.js";
import type { KubeObject } from "../../manifest/object.js";
import type { StackContext } from "../api/stack.js";
import { RECORDS_MANAGER, STACK_LABEL } from "../api/stack.js";
import { compress, decompress } from "./content/blob.js";
import { secretAddress } from "./content/chunks.js";

/** One of a Stack's mutable records: gzipped JSON in the Secret `<stack>.<name>`. */
export type RecordName = "inventory" | "history";

const FORMAT = 1;

export const recordAddress = (stack: string, name: RecordName) => secretAddress(`${stack}.${name}`);

/** The Secret, and its JSON if it holds any that has a format version. */
export async function readRecord(
  { cluster, name: stack, signal }: StackContext,
  name: RecordName,
): Promise<{ secret: KubeObject | undefined; value: unknown }> {
  const secret = await getObject(cluster, recordAddress(stack, name), { signal });
  const value = await decompress(Buffer.from(textAt(secret, "data", `${name}.json.gz`) ?? "", "base64"))
    .then((bytes) => parseJson(bytes.toString()))
    .catch(() => undefined);
  const format = numberAt(value, "formatVersion");
  refuseNewerFormat(`the ${name} of the Stack ${stack}`, format, FORMAT);
  return { secret, value: format === undefined ? undefined : value };
}

/** With `resourceVersion`, a Secret that has another is a `conflict`. Gives the Secret's metadata. */
export async function writeRecord(
  { cluster, name: stack, signal }: StackContext,
  name: RecordName,
  value: object,
  resourceVersion?: string,
): Promise<KubeObject> {
  const address = recordAddress(stack, name);
  const metadata = {
    name: address.name,
    namespace: SYSTEM_NAMESPACE,
    labels: { [STACK_LABEL]: stack },
    resourceVersion,
  };
  const bytes = await compress(Buffer.from(canonicalJson({ formatVersion: FORMAT, ...value })));
  const data = { [`${name}.json.gz`]: bytes.toString("base64") };
  const secret = { apiVersion: "v1", kind: "Secret", metadata, type: `lading.dev/${name}`, data };
  return applyObject(cluster, address, secret, { manager: RECORDS_MANAGER, force: true, metadataOnly: true, signal });
}

/** Whether someone other than Lading last wrote this Secret's data, as a restore does. Its metadata is enough. */
export function isWrittenByOthers(secret: KubeObject): boolean {
  const ours = fieldsOwnedBy(secret, ({ manager }) => manager === RECORDS_MANAGER);
  return Object.keys(recordAt(ours, "f:data")).length === 0;
}
