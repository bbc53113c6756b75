import { createRequire } from "node:module";
import { dirname } from "node:path";

/** The folder of the running Lading's `package.json`. */
export const packageFolder = () => dirname(createRequire(import.meta.url).resolve("lading/package.json"));
