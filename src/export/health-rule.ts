/** Without a rule, Argo CD takes a Stack for healthy as soon as it exists. */
const LUA = `local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local function is(type, value)
  return conditions[type] ~= nil and conditions[type].status == value
end
if obj.spec ~= nil and obj.spec.paused then
  return { status = "Suspended", message = "The Stack is paused" }
end
if conditions.Ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for Lading's controller" }
end
if is("Stalled", "True") then
  return { status = "Degraded", message = conditions.Ready.message }
end
if not is("Ready", "True") then
  return { status = "Progressing", message = conditions.Ready.message }
end
if is("Healthy", "False") then
  return { status = "Degraded", message = conditions.Healthy.message }
end
return { status = "Healthy", message = conditions.Ready.message }
`;

/** A merge patch for the ConfigMap `argocd-cm`. */
export const STACK_HEALTH_RULE = { data: { "resource.customizations.health.lading.dev_Stack": LUA } };
