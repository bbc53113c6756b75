export { LadingError } from "./base/errors.js";
export type { LadingEvent } from "./base/events.js";
export type { KubeObject } from "./manifest/object.js";
export { type CaptureOptions, type CaptureResult, capture } from "./operations/capture.js";
export { type GenerateOptions, type GenerateResult, generate } from "./operations/generate.js";
export { openProject, type Project, type ProjectOperator } from "./operations/open-project.js";
export { type PackOptions, type PackResult, pack } from "./operations/pack.js";
export { type PullOptions, type PullResult, pull } from "./operations/pull.js";
export { type PushOptions, type PushResult, push } from "./operations/push.js";
