/** What generated code exports beside each type: how to address the kind, and what is written and read. */
export interface Descriptor<Written, Live, Namespaced extends boolean, Subresource extends string> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: Namespaced;
  readonly subresources: readonly Subresource[];
  /** For the compiler only: it is never set. */
  readonly types?: { written: Written; live: Live };
}

/** An object to write. The descriptor supplies `apiVersion` and `kind`. */
type Body<Written> = { [Key in keyof Written as Exclude<Key, "apiVersion" | "kind">]: Written[Key] } & {
  [Key in "apiVersion" | "kind"]?: Key extends keyof Written ? Written[Key] : never;
};

/** Any of an object's fields, at any depth. Lists are given whole. `Also` may stand for any value. */
type Part<T, Also = never> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [Key in keyof T]?: Part<T[Key], Also> | Also }
    : T;

type JsonPatchOperation =
  | { op: "add" | "replace" | "test"; path: string; value: unknown }
  | { op: "remove"; path: string }
  | { op: "move" | "copy"; path: string; from: string };

/** A merge patch, in which `null` removes a field, or a JSON patch. */
export type Patch<T> = Part<T, null> | readonly JsonPatchOperation[];

type Scope<Namespaced> = { namespace?: Namespaced extends true ? string | undefined : never };

/** One object. Without `namespace`, a namespaced kind is looked for in the context's. */
export type Reference<Namespaced extends boolean = true> = { name: string } & Scope<Namespaced>;

export interface CallOptions {
  signal?: AbortSignal | undefined;
}

/** Without `namespace`, every namespace is covered. */
export type ListOptions<Namespaced extends boolean = true> = CallOptions &
  Scope<Namespaced> & {
    /** As in `app=web,tier!=cache`. */
    labelSelector?: string | undefined;
    fieldSelector?: string | undefined;
    /** How many objects one request fetches. Defaults to 500. */
    pageSize?: number | undefined;
  };

interface WriteOptions extends CallOptions {
  /** Defaults to the client's. */
  fieldManager?: string | undefined;
  /** The server checks the write and answers as it would, but stores nothing. */
  dryRun?: boolean | undefined;
}

export interface ApplyOptions extends WriteOptions {
  /** Takes over fields that another manager owns, instead of failing with `field-conflict`. */
  force?: boolean | undefined;
}

interface DeleteOptions extends CallOptions {
  /** What happens to the objects that this one owns. Defaults to `Background`. */
  propagation?: "Background" | "Foreground" | "Orphan" | undefined;
  /** Deletes only the object with this uid. */
  uid?: string | undefined;
  dryRun?: boolean | undefined;
}

export interface WaitOptions extends CallOptions {
  /** In milliseconds. Defaults to ten minutes. */
  timeout?: number | undefined;
}

export interface WatchEvent<Live> {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: Live;
}

export interface Scale {
  apiVersion: "autoscaling/v1";
  kind: "Scale";
  metadata: { name: string; namespace?: string; uid: string; resourceVersion: string };
  /** The server leaves out a count of 0. */
  spec: { replicas?: number };
  status: { replicas: number; selector?: string };
}

interface ObjectMethods<Written, Live, Namespaced extends boolean> {
  /** Fails with `not-found` if there is no such object. */
  get(reference: Reference<Namespaced>, options?: CallOptions): Promise<Live>;
  /** The object, or `undefined` if there is none. */
  find(reference: Reference<Namespaced>, options?: CallOptions): Promise<Live | undefined>;
  /** Every object that matches, fetched page by page. */
  list(options?: ListOptions<Namespaced>): Promise<Live[]>;
  /** The same, one page at a time. */
  pages(options?: ListOptions<Namespaced>): AsyncIterable<Live[]>;
  create(object: Body<Written>, options?: WriteOptions): Promise<Live>;
  /** Server-side apply: creates the object, or sets these fields on it. */
  apply(object: Body<Written>, options?: ApplyOptions): Promise<Live>;
  /** Writes back an object that was read. Fails with `conflict` if it has changed since. */
  replace(object: Body<Written>, options?: WriteOptions): Promise<Live>;
  patch(reference: Reference<Namespaced>, patch: Patch<Written>, options?: WriteOptions): Promise<Live>;
  /** Says whether there was anything to delete. Finalizers may keep the object for a while. */
  delete(reference: Reference<Namespaced>, options?: DeleteOptions): Promise<boolean>;
  /** `ADDED` for each object that exists, and then every change, across disconnects and expired versions. */
  watch(options?: ListOptions<Namespaced>): AsyncIterable<WatchEvent<Live>>;
  /** The object, once it exists and passes the test, or has the named condition `True` for its current generation. */
  waitFor(
    reference: Reference<Namespaced>,
    until: string | ((object: Live) => boolean),
    options?: WaitOptions,
  ): Promise<Live>;
  waitForDeletion(reference: Reference<Namespaced>, options?: WaitOptions): Promise<void>;
}

type StatusOf<Live> = "status" extends keyof Live ? Live["status" & keyof Live] : unknown;

interface StatusMethods<Live, Namespaced extends boolean> {
  get(reference: Reference<Namespaced>, options?: CallOptions): Promise<Live>;
  apply(reference: Reference<Namespaced>, status: Part<StatusOf<Live>>, options?: ApplyOptions): Promise<Live>;
  /** A merge patch of the status. */
  patch(reference: Reference<Namespaced>, status: Part<StatusOf<Live>, null>, options?: WriteOptions): Promise<Live>;
}

interface ScaleMethods<Namespaced extends boolean> {
  get(reference: Reference<Namespaced>, options?: CallOptions): Promise<Scale>;
  set(reference: Reference<Namespaced>, replicas: number, options?: WriteOptions): Promise<Scale>;
}

/** The objects of one kind. It has `status` and `scale` if the kind has those subresources. */
export type Resource<Written, Live, Namespaced extends boolean, Subresource extends string> = ObjectMethods<
  Written,
  Live,
  Namespaced
> &
  ("status" extends Subresource ? { status: StatusMethods<Live, Namespaced> } : unknown) &
  ("scale" extends Subresource ? { scale: ScaleMethods<Namespaced> } : unknown);

export interface Client {
  /** The context's namespace, or `default`. */
  readonly namespace: string;
  resource<Written, Live, Namespaced extends boolean, Subresource extends string>(
    descriptor: Descriptor<Written, Live, Namespaced, Subresource>,
  ): Resource<Written, Live, Namespaced, Subresource>;
  /** Ends all requests and watches. An idle client does not keep the process alive. */
  close(): Promise<void>;
}

export interface ConnectOptions {
  /** The one file to read, instead of those in `KUBECONFIG` or `~/.kube/config`. */
  kubeconfig?: string | undefined;
  context?: string | undefined;
  /** Whom the server records as the owner of what is written. Defaults to `lading-client`. */
  fieldManager?: string | undefined;
}
