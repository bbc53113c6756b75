import { sortBy } from "../../base/collections.js";
import { createLimiter } from "../../base/concurrency.js";
import { LadingError } from "../../base/errors.js";
import { canonicalJson, numberAt, parseJson, textAt } from "../../base/json.js";
import type { Inventory, InventoryEntry, OperatorRecord } from "../../install/inventory.js";
import { applyObject, deleteObject, getObject } from "../../kube/resources.js";
import { idOf } from "../../manifest/object.js";
import { newerFormatError, STACK_LABEL, type StackContext, SYSTEM_NAMESPACE } from "../api/stack.js";
import { compress, decompress, secretAddress } from "./content.js";

const FORMAT = 1;
const KEY = "inventory.json.gz";

interface StoredInventory {
  objects: InventoryEntry[];
  operators: Record<string, OperatorRecord>;
  applied: string[];
}

const addressFor = (stack: string) => secretAddress(`${stack}.inventory`);

/** A Stack's inventory in the cluster. It is apart from the revisions, so that trimming them forgets no object. */
export class InventoryStore {
  readonly inventory: Inventory;
  /** The names of the revisions that were fully applied. */
  applied: string[];
  /** The Secret's resourceVersion when it was read. */
  readonly version: string | undefined;
  readonly #context: StackContext;
  readonly #inTurn = createLimiter(1);
  #saved: string;

  /** Without `stored`, the ledger of a Stack that has never been applied. */
  constructor(context: StackContext, stored?: StoredInventory, version?: string) {
    const entries = new Map(stored?.objects.map((entry) => [idOf(entry.ref), entry]));
    this.inventory = { entries, operators: new Map(Object.entries(stored?.operators ?? {})) };
    this.applied = stored?.applied ?? [];
    this.version = version;
    this.#context = context;
    this.#saved = this.#encode();
  }

  static async read(context: StackContext): Promise<InventoryStore> {
    const address = addressFor(context.name);
    const secret = await getObject(context.cluster, address, { signal: context.signal });
    if (!secret) return new InventoryStore(context);
    const stored = await decompress(Buffer.from(textAt(secret, "data", KEY) ?? "", "base64"))
      .then((bytes) => parseJson(bytes.toString()))
      .catch(() => undefined);
    const format = numberAt(stored, "formatVersion");
    if (format === undefined) {
      throw new LadingError(
        "damaged-content",
        `the Secret ${SYSTEM_NAMESPACE}/${address.name} does not hold an inventory`,
        {
          hint: "Restore it, or delete it: the next apply then records the wanted objects again, and prunes nothing from before.",
        },
      );
    }
    if (format > FORMAT) throw newerFormatError(`the inventory of the Stack ${context.name}`, format);
    return new InventoryStore(context, stored as StoredInventory, secret.metadata.resourceVersion);
  }

  /** Writes it, if it has changed. The caller holds the Lease. */
  save(signal: AbortSignal): Promise<void> {
    return this.#inTurn(async () => {
      const text = this.#encode();
      if (text === this.#saved) return;
      const { cluster, name } = this.#context;
      const address = addressFor(name);
      const metadata = { name: address.name, namespace: SYSTEM_NAMESPACE, labels: { [STACK_LABEL]: name } };
      const data = { [KEY]: (await compress(Buffer.from(text))).toString("base64") };
      const secret = { apiVersion: "v1", kind: "Secret", metadata, type: "lading.dev/inventory", data };
      await applyObject(cluster, address, secret, { manager: "lading", force: true, metadataOnly: true, signal });
      this.#saved = text;
    });
  }

  async remove(): Promise<void> {
    await deleteObject(this.#context.cluster, addressFor(this.#context.name), { signal: this.#context.signal });
  }

  #encode(): string {
    const objects = sortBy(this.inventory.entries, ([id]) => id).map(([, entry]) => entry);
    return canonicalJson({
      formatVersion: FORMAT,
      objects,
      operators: Object.fromEntries(this.inventory.operators),
      applied: this.applied,
    });
  }
}
