import { url } from "../lib/page.js";

// With a validator, Swagger UI would send the document's address to another site.
SwaggerUIBundle({ url: url("/openapi.json"), dom_id: "#swagger", validatorUrl: null, defaultModelsExpandDepth: 0 });
