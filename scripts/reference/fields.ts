/** A JSON Schema's type in words. `nameOf` gives the name of a shape that is described elsewhere. */
export function typeOf(node, nameOf = (_) => undefined) {
  const inner = (part) => typeOf(part, nameOf);
  if (nameOf(node)) return nameOf(node);
  if (node.anyOf) return node.anyOf.map(inner).join(" or ");
  if (Array.isArray(node.type)) return node.type.map((type) => inner({ type })).join(" or ");
  if (node.enum) return node.enum.map((value) => `\`${value}\``).join(", ");
  if (node.type === "array")
    return node.items.anyOf && !nameOf(node.items) ? `list of (${inner(node.items)})` : `list of ${inner(node.items)}`;
  if (node.type === "object")
    return node.additionalProperties?.type ? `map of ${inner(node.additionalProperties)}` : "map";
  return node.type === "string" ? "text" : node.type;
}

/** Every field under a schema, parents first. It does not go into a shape that `isElsewhere` picks. */
export function fieldsOf(node, isElsewhere = (_node, _path) => false, path = "") {
  if (path && isElsewhere(node, path)) return [];
  if (node.anyOf) return node.anyOf.flatMap((part) => fieldsOf(part, isElsewhere, path));
  if (node.items) return fieldsOf(node.items, isElsewhere, `${path}[]`);
  return Object.entries(node.properties ?? {}).flatMap(([key, field]) => {
    const own = path ? `${path}.${key}` : key;
    return [{ path: own, field, required: node.required?.includes(key) }, ...fieldsOf(field, isElsewhere, own)];
  });
}
