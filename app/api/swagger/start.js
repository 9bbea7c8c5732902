SwaggerUIBundle({
  dom_id: "#swagger-ui",
  url: new URL("openapi.json", location.href).href,
  tryItOutEnabled: true,
  displayRequestDuration: true,
  // By default it sends the schema's address to a validator on the internet.
  validatorUrl: null,
});
