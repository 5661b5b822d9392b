// Reading the JSON Schemas that the service makes of its models.

/** The plain alternatives of a schema, references followed. A family of components counts as one. */
export function alternatives(schema, root) {
  if (schema.$ref) return alternatives(root.$defs[schema.$ref.split("/").pop()], root);
  const branches = schema["x-family"] ? null : (schema.anyOf ?? schema.oneOf);
  if (branches) return branches.flatMap((branch) => alternatives(branch, root));
  return schema.type === "null" ? [] : [schema];
}

/** The values that an alternative spells out, if it allows only those. */
export function listedValues(alternative) {
  if (alternative.type === "boolean") return [true, false];
  return "const" in alternative ? [alternative.const] : alternative.enum;
}

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** A component as an object, whether it was written as one or by its name alone. */
export const spelledOut = (component) => (typeof component === "string" ? { name: component } : component);
