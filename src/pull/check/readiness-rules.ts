import { LadingError } from "../../base/errors.js";
import { formatPath, listAt, type Path, recordAt, textAt } from "../../base/json.js";
import { nearest } from "../../base/text.js";
import { kindsDefinedBy } from "../../manifest/kinds.js";
import { groupKindOf, isCrd } from "../../manifest/object.js";
import { environmentNames } from "../../project/config/config.js";
import type { ConfigFile } from "../../project/config/file.js";
import type { Rendering } from "../../render/model.js";
import { faultInTest } from "../../schema/cel/object-test.js";

/** Compiles every `readiness` expression of lading.yaml, and throws for the first that cannot be used. */
export function assertReadinessCompiles(file: ConfigFile): void {
  const sections: Path[] = [[], ...environmentNames(file).map((name) => ["environments", name])];
  for (const section of sections) {
    for (const operator of Object.keys(recordAt(file.raw, ...section, "operators"))) {
      const rules = [...section, "operators", operator, "readiness"];
      for (const index of listAt(file.raw, ...rules).keys()) {
        for (const key of ["current", "inProgress", "failed"]) assertCompiles(file, [...rules, index, key]);
      }
    }
  }
}

function assertCompiles(file: ConfigFile, path: Path): void {
  const expression = textAt(file.raw, ...path);
  const fault = expression && faultInTest(expression);
  if (!fault) return;
  throw new LadingError("invalid-config", `${formatPath(path)} is not a usable CEL expression: ${fault}`, {
    place: file.placeOf(path),
    hint: "An example: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')",
  });
}

/** A warning for each rule whose kind is neither installed nor defined by any operator, as when it is misspelt. */
export function unusedRuleWarnings({ operators, items, upgradeItems }: Rendering): string[] {
  const objects = [...items, ...upgradeItems].map(({ object }) => object);
  const kinds = new Set([
    ...objects.filter((object) => !isCrd(object)).map(groupKindOf),
    ...kindsDefinedBy(objects).keys(),
  ]);
  return operators.flatMap(({ name, settings }) =>
    (settings.readiness ?? []).map(groupKindOf).flatMap((kind) => {
      if (kinds.has(kind)) return [];
      const meant = nearest(kind, kinds);
      return `${name}: the readiness rule for ${kind} matches no object${meant ? `. Did you mean ${meant}?` : ""}`;
    }),
  );
}
