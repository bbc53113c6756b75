import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { STATES } from "../../stack/api/conditions.js";
import { conditionOf, currentRevision, desiredRevision, type Stack } from "../../stack/api/stack.js";

export type Metrics = ReturnType<typeof createMetrics>;

export function createMetrics() {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  const metric = (name: string, help: string, ...labelNames: string[]) => ({
    name: `lading_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  /** The Stacks as the leader last saw them. Their gauges are made from this, so that none outlives its Stack. */
  const stacks = new Map<string, Stack>();
  const perStack = (config: ReturnType<typeof metric>, values: (stack: Stack) => Record<string, number>) =>
    new Gauge({
      ...config,
      collect() {
        this.reset();
        for (const [name, stack] of stacks)
          for (const [label, value] of Object.entries(values(stack))) this.labels(name, label).set(value);
      },
    });
  perStack(metric("stack_condition", "Whether a Stack's condition is true.", "stack", "type"), (stack) =>
    Object.fromEntries(STATES.map((type) => [type, Number(conditionOf(stack, type)?.status === "True")])),
  );
  perStack(metric("stack_revision", "The number of a Stack's revision, or 0.", "stack", "role"), (stack) => ({
    current: currentRevision(stack)?.revision ?? 0,
    desired: desiredRevision(stack)?.revision ?? 0,
  }));
  new Gauge({
    ...metric("stack_healthy", "Whether all of a Stack's objects are ready now.", "stack"),
    collect() {
      this.reset();
      for (const [name, stack] of stacks) {
        const healthy = conditionOf(stack, "Healthy");
        if (healthy) this.labels(name).set(Number(healthy.status === "True"));
      }
    },
  });
  return {
    registry,
    stacks,
    leader: new Gauge(metric("leader", "Whether this replica leads.")),
    passes: new Histogram({
      ...metric("reconcile_duration_seconds", "How long each pass over a Stack took.", "result"),
      buckets: [0.01, 0.1, 0.5, 1, 2.5, 10, 30, 120, 600],
    }),
    repairs: new Counter(metric("drift_repairs_total", "Objects whose drift was repaired.", "stack")),
    drifted: new Gauge(metric("drifted_objects", "Objects whose drift is only reported.", "stack")),
  };
}
