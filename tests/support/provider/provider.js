// A certified OpenID Connect provider, on loopback. Its one argument is a JSON file of settings,
// which is read again at each POST /reconfigure. It asks for no password.
// package.json holds the last major version that runs on Debian 12's Node.js.

import { generateKeyPairSync, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const read = () => JSON.parse(readFileSync(process.argv[2]));
const encoded = (json) => Buffer.from(JSON.stringify(json)).toString("base64url");
const decoded = (part) => JSON.parse(Buffer.from(part, "base64url"));
const keys = new Map();

function key(name) {
  if (!keys.has(name)) keys.set(name, generateKeyPairSync("rsa", { modulusLength: 2048 }));
  return keys.get(name).privateKey;
}

/** The token that a misconfigured provider would have issued. */
function altered(token, { claims, header, signed_by }) {
  const [oldHeader, oldClaims] = token.split(".", 2).map(decoded);
  const content = `${encoded({ ...oldHeader, ...header })}.${encoded({ ...oldClaims, ...claims })}`;
  const signature = sign("sha256", Buffer.from(content), key(signed_by ?? oldHeader.kid));
  return `${content}.${header?.alg === "none" ? "" : signature.toString("base64url")}`;
}

async function interact(provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("content-type", "text/html");
    return response.end(`<!doctype html><title>Hospital</title><form method="post">
      <label>User name <input name="login"></label>
      <button>Log on</button><button name="cancel" value="1">Cancel</button></form>`);
  }
  const form = new URLSearchParams(await text(request));
  if (form.has("cancel")) {
    return provider.interactionFinished(request, response, { error: "access_denied" });
  }
  const accountId = `id-${form.get("login")}`;
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

function configure(issuer) {
  const settings = read();
  const provider = new Provider(issuer, {
    clients: settings.clients,
    clientAuthMethods: settings.clients.map((client) => client.token_endpoint_auth_method),
    jwks: { keys: [{ ...key(settings.key).export({ format: "jwk" }), kid: settings.key }] },
    cookies: { keys: ["for tests"] },
    claims: { openid: ["sub"], profile: ["preferred_username", "groups", "realm_access"] },
    conformIdTokenClaims: !settings.claims_in_id_token,
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, preferred_username: sub.slice(3), ...settings.people[sub.slice(3)] }),
    }),
  });
  provider.use(async (context, next) => {
    await next();
    if (settings.alter && context.body?.id_token) {
      context.body.id_token = altered(context.body.id_token, settings.alter);
    }
  });
  const handle = provider.callback();
  return (request, response) => {
    if (settings.down) return request.socket.destroy();
    if (request.url.startsWith("/interaction/")) return interact(provider, request, response);
    if (settings.ignores_prompt) request.url = request.url.replace(/&(prompt|max_age)=\w+/g, "");
    return handle(request, response);
  };
}

let issuer;
let answer;
const server = createServer(read().tls, (request, response) => {
  if (request.url !== "/reconfigure") return answer(request, response);
  answer = configure(issuer);
  return response.end();
});
const { address } = read();
server.listen(0, address ?? "127.0.0.1", () => {
  // Another site than the service's 127.0.0.1, as a browser's rules for cookies see it.
  issuer = `https://${address ?? "localhost"}:${server.address().port}`;
  console.log(`issuer ${issuer}`);
});
