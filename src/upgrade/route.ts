import { unique } from "../base/collections.js";
import type { Blocker, RouteOperator } from "./candidates.js";
import { groupsOf, type OperatorGroup, type OutsideApis } from "./group.js";
import { type State, search } from "./search.js";

/** One operator's upgrade, or one minor version of Kubernetes. */
export type Move = { from: string; to: string } & (
  | { operator: string; kubernetes?: undefined }
  | { kubernetes: true; operator?: undefined }
);

export interface FoundRoute {
  /** If there are blockers, these get as far as any do. */
  moves: Move[];
  blockers: Blocker[];
  /** The operators whose newest version cannot run on the last Kubernetes, each with the version that it ends at. */
  heldBack: { operator: string; version: string; reason: string }[];
  /** The rules that are broken before the first step. */
  alreadyBroken: string[];
  /** The versions on the way that are still too old for today's Kubernetes. */
  stillBroken: string[];
}

/** The shortest sequence of steps that keeps every rule. `kubernetes` has each version to go through, from today's. */
export function findRoute(
  operators: readonly RouteOperator[],
  kubernetes: readonly string[],
  isOutside: OutsideApis = () => undefined,
): FoundRoute {
  const groups = groupsOf(operators, kubernetes, isOutside);
  const whole = groups.map((group) => ({ group, ...search(group.space(kubernetes.length - 1)) }));
  const reachedBy = ({ path }: { path: State[] }) => path.at(-1)?.[0] ?? 0;
  const reached = Math.min(kubernetes.length - 1, ...whole.map(reachedBy));
  // Kubernetes stops for all where it stops for one group.
  const paths = whole.map((one) =>
    reachedBy(one) === reached ? one : { ...one, ...search(one.group.space(reached)) },
  );
  const moves = kubernetes
    .slice(0, reached + 1)
    .flatMap((version, on): Move[] => [
      ...(on > 0 ? [{ kubernetes: true as const, from: kubernetes[on - 1] ?? "", to: version }] : []),
      ...paths.flatMap(({ group, path }) => movesOn(on, group, path)),
    ]);
  const blockers = whole.flatMap(({ group, path, isComplete }) =>
    isComplete ? [] : group.blockersAt(path.at(-1) ?? []),
  );
  const brokenAlong = whole.map(({ group, path }) =>
    path.map((state) => group.violations(state).map(({ message }) => message)),
  );
  const alreadyBroken = brokenAlong.flatMap(([atStart = []]) => atStart);
  return {
    moves,
    blockers: [
      ...new Map(blockers.map(({ operator, message, api }) => [message, { operator, message, api }])).values(),
    ],
    heldBack: groups.flatMap(heldBackIn),
    alreadyBroken,
    stillBroken: unique(brokenAlong.flat(2)).filter((message) => !alreadyBroken.includes(message)),
  };
}

/** The operators' steps of a path while Kubernetes has this index. */
function movesOn(kubernetes: number, { operators, versions }: OperatorGroup, path: readonly State[]): Move[] {
  return path.slice(1).flatMap((state, step) =>
    operators.flatMap(({ name: operator }, at) => {
      const [from = "", to = ""] = [path[step], state].map((one) => versions[at]?.[one?.[at + 1] ?? 0]);
      return state[0] === kubernetes && from !== to ? { operator, from, to } : [];
    }),
  );
}

function heldBackIn(group: OperatorGroup): FoundRoute["heldBack"] {
  return group.operators.flatMap(({ name: operator }, at) => {
    const [target, versions = []] = [group.targets[at], group.versions[at]];
    if (target === undefined || target === versions.length - 1) return [];
    return {
      operator,
      version: versions[target] ?? "",
      reason: group.whyNotOnLastKubernetes(at, target + 1).join(", and "),
    };
  });
}
