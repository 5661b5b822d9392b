import { url } from "../lib/page.js";

const spec = await (await fetch(url("/openapi.json"))).json();

// Swagger UI expands every reference, and strategies that hold strategies would freeze the page.
// So a choice of components is shown by its names. Each keeps its own entry under "Schemas".
for (const [family, schema] of Object.entries(spec.components.schemas)) {
  if (!schema.anyOf?.[0].enum) continue;
  const description = `\`name\` and its parameters, as under \`${family}.NAME\` in the schemas.`;
  schema.anyOf = [schema.anyOf[0], { type: "object", description }];
}

// With a validator, Swagger UI would send the document's address to another site.
SwaggerUIBundle({ spec, dom_id: "#swagger", validatorUrl: null, defaultModelsExpandDepth: 0 });
