import { afterAll } from "vitest";
import { retireSharedSandboxes } from "./cluster.js";

afterAll(retireSharedSandboxes);
