// Starts Swagger UI. Its calls go to where this page came from, whatever the path prefix.

const PLACEHOLDER_ID = "00000000-0000-7000-8000-000000000000";

const base = new URL(".", location.href).href;

/** Swagger UI shows no example beside a file chooser, so a text box is offered first. */
function offerFilesAsText(spec) {
  for (const { requestBody } of Object.values(spec.paths).flatMap(Object.values)) {
    const example = requestBody?.content["application/octet-stream"]?.example;
    if (!example) continue;
    const text = { schema: { type: "string" }, example };
    requestBody.content = { "text/plain": text, ...requestBody.content };
  }
}

/**
 * An example that names a prediction gets a new, made-up one. Never an earlier answer of the
 * user's: that may be a patient's, who would be given the example's outcome.
 */
async function fillPlaceholder(spec, request) {
  const body = typeof request.body === "string" ? request.body : "";
  if (!`${request.url}${body}`.includes(PLACEHOLDER_ID)) return request;
  const [example] = Object.values(
    spec.paths["/predict"].post.requestBody.content["application/json"].examples,
  );
  const response = await fetch(`${base}predict`, {
    method: "POST",
    headers: request.headers,
    body: JSON.stringify(example?.value),
  });
  if (!response.ok) return request; // Its own refusal will say why.
  const { id } = await response.json();
  request.url = request.url.replace(PLACEHOLDER_ID, id);
  if (body) request.body = body.replaceAll(PLACEHOLDER_ID, id);
  return request;
}

async function start() {
  const spec = await (await fetch(`${base}openapi.json`)).json();
  offerFilesAsText(spec);
  SwaggerUIBundle({
    dom_id: "#swagger-ui",
    spec: { ...spec, servers: [{ url: base.slice(0, -1) }] },
    requestInterceptor: (request) => fillPlaceholder(spec, request),
    tryItOutEnabled: true,
    displayRequestDuration: true,
    defaultModelsExpandDepth: 0,
    // By default it sends the schema's address to a validator on the internet.
    validatorUrl: null,
  });
}

start();
