// Starts Swagger UI. Its calls go to where this page came from, whatever the path prefix.
async function start() {
  const base = new URL(".", location.href).href;
  const response = await fetch(`${base}openapi.json`);
  SwaggerUIBundle({
    dom_id: "#swagger-ui",
    spec: { ...(await response.json()), servers: [{ url: base.slice(0, -1) }] },
    tryItOutEnabled: true,
    displayRequestDuration: true,
    // By default it sends the schema's address to a validator on the internet.
    validatorUrl: null,
  });
}

start();
