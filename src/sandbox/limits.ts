import type { Report } from "../base/events.js";
import type { SandboxInfo } from "./protocol.js";

/** Tells the user what success in this sandbox does not prove. */
export function reportLimits(info: SandboxInfo, report: Report | undefined): void {
  const { kubernetes, inPlaceOf, webhooks, strictPods } = info;
  if (inPlaceOf) {
    const message = `The sandbox runs Kubernetes ${kubernetes}, since the project's ${inPlaceOf} could not be installed.`;
    report?.({ type: "warning", message });
  }
  const lacks = `runs no containers${webhooks ? "" : " and calls no admission webhooks"}`;
  const unproved = `images pull, pods start and Jobs succeed${webhooks ? "" : ", or that webhooks accept the objects"}`;
  const strict = strictPods ? " Pods do wait for the Secrets, ConfigMaps and claims that they require." : "";
  report?.({ type: "note", message: `The sandbox ${lacks}: it does not prove that ${unproved}.${strict}` });
}
