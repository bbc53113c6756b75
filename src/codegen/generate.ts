import { groupBy } from "../base/collections.js";
import type { Report } from "../base/events.js";
import { joinApiVersion } from "../manifest/object.js";
import type { KnownSchema } from "../render/known-schemas.js";
import { COMMON } from "./common.js";
import { readKinds } from "./kinds.js";
import { type DeclaredShapes, printModule, printScript } from "./module.js";
import { nameModule } from "./names.js";
import { HEADER } from "./text.js";

export interface GeneratedCode {
  /** By path from the output folder. */
  files: Map<string, string>;
  /** Where each kind's written type is exported. `module` has no extension. */
  exports: { apiVersion: string; kind: string; module: string; name: string }[];
}

/** Types and descriptors for `schemas`: as TypeScript, or as a compiler would turn that into `.js` and `.d.ts` files. */
export function generateCode(
  schemas: readonly KnownSchema[],
  form: "source" | "compiled",
  report: Report,
): GeneratedCode {
  const { files, exports }: GeneratedCode = { files: new Map(), exports: [] };
  function add(module: string, types: string, script = () => `${HEADER}export {};\n`): void {
    files.set(`${module}${form === "source" ? ".ts" : ".d.ts"}`, types);
    if (form === "compiled") files.set(`${module}.js`, script());
  }
  const homes: DeclaredShapes = new Map();
  for (const [module, kinds] of groupBy(readKinds(schemas, report), (kind) => kind.module)) {
    const names = nameModule(kinds);
    add(module, printModule(module, names, homes, form === "source" ? form : "declarations"), () => printScript(names));
    for (const kind of kinds) {
      const name = names.kinds.get(kind)?.written ?? "";
      exports.push({ apiVersion: joinApiVersion(kind), kind: kind.kind, module, name });
    }
  }
  const members = exports.map(({ module, name }) => `\n  | import("./${module}.js").${name}`).join("") || " never";
  add("common", COMMON);
  add("index", `${HEADER}\n/** Every kind, as it may be written. */\nexport type Manifest =${members};\n`);
  return { files, exports };
}
