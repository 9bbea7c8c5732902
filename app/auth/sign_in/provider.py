"""Asks the provider who a person is, by the code flow with PKCE. Authlib does the protocol.

Nothing of the provider's is kept between sign-ins. So a key that it adds or withdraws counts at
once, and the service starts and answers while it is down.
"""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from joserfc.errors import JoseError

from app.auth.sign_in.attempt import Attempt, Failure, Person, SignInError
from app.auth.sign_in.policy import SignInPolicy, is_private_channel
from models.errors import DefinitionError

SECRET_VARIABLE = "CLINFER_SIGN_IN_SECRET"

_PATIENCE_SECONDS = 10
_CLOCK_SKEW_SECONDS = 60
# Anyone can begin a sign-in, so this bounds what can be passed on to the provider.
_MAX_AT_ONCE = 32
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")


class Provider:
    def __init__(self, policy: SignInPolicy, redirect_uri: str) -> None:
        self._policy = policy
        self._redirect_uri = redirect_uri
        self._secret = os.environ.get(SECRET_VARIABLE) or None
        self._turns = asyncio.Semaphore(_MAX_AT_ONCE)
        try:
            self._trust = ssl.create_default_context(cafile=policy.ca_file)
        except OSError as error:
            raise DefinitionError(
                f"{policy.ca_file} cannot be read as PEM certificates: {error.strerror}"
            ) from None

    async def begin(self, destination: str, *, afresh: bool) -> tuple[str, Attempt]:
        """Where to send the browser. With `afresh`, a session at the provider is not enough."""
        demands = {"prompt": "login", "max_age": "0"} if afresh else {}
        async with self._client() as client:
            request = await client.create_authorization_url(self._redirect_uri, **demands)
        return request["url"], Attempt(
            state=request["state"],
            nonce=request["nonce"],
            code_verifier=request["code_verifier"],
            afresh_since=time.time() if afresh else None,
            destination=destination,
        )

    async def finish(self, attempt: Attempt, code: str) -> Person:
        policy = self._policy
        async with self._client() as client:
            tokens = await client.fetch_access_token(
                self._redirect_uri, code=code, code_verifier=attempt.code_verifier
            )
            claims = await client.parse_id_token(tokens, attempt.nonce, leeway=_CLOCK_SKEW_SECONDS)
            if not claims or not isinstance(claims["sub"], str) or not claims["sub"]:
                raise SignInError(Failure.NOT_ACCEPTED, "The provider sent no ID token with a sub.")
            _check_freshness(claims, attempt)
            # Some providers put these only in the ID token, and some only in UserInfo.
            is_whole = _claim(claims, policy.groups_claim) and _claim(claims, policy.name_claim)
            if not is_whole and "userinfo_endpoint" in client.server_metadata:
                claims = {**await client.userinfo(token={**tokens, "userinfo": claims}), **claims}
        names = _claim(claims, policy.name_claim) or _claim(claims, "email") or [claims["sub"]]
        return Person(
            issuer=policy.issuer,
            subject=claims["sub"],
            name=names[0],
            groups=_claim(claims, policy.groups_claim),
        )

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        """Authlib's client, with the provider's metadata. Whatever fails is a SignInError."""
        policy = self._policy
        client = OAuth().register(
            "provider",
            client_id=policy.client_id,
            client_secret=self._secret,
            issuer=policy.issuer,
            server_metadata_url=f"{policy.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *policy.scopes])),
                "code_challenge_method": "S256",
                "verify": self._trust,
                "timeout": None,
                "trust_env": False,  # Or HTTPS_PROXY would be sent the secret and the tokens.
            },
        )
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), self._turns:
                self._adapt(client, await client.load_server_metadata())
                yield client
        except (httpx2.HTTPError, TimeoutError) as error:
            cause = str(error).partition("\n")[0] or "It did not answer in time."
            raise SignInError(Failure.PROVIDER_DOWN, f"{policy.issuer}: {cause}") from None
        except (AuthlibBaseError, JoseError) as error:
            raise SignInError(Failure.NOT_ACCEPTED, str(error)) from None
        except (ValueError, RuntimeError) as error:  # Such as a web page in place of JSON.
            cause = f"{policy.issuer} does not answer as an OpenID Connect provider: {error}"
            raise SignInError(Failure.PROVIDER_DOWN, cause) from None

    def _adapt(self, client: Any, metadata: Mapping[str, Any]) -> None:
        for endpoint in _ENDPOINTS:
            if endpoint in metadata and not is_private_channel(metadata[endpoint]):
                raise SignInError(Failure.NOT_ACCEPTED, f"The provider's {endpoint} is not https.")
        methods = metadata.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
        if self._secret and "client_secret_basic" not in methods:
            client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"


def _check_freshness(claims: Mapping[str, Any], attempt: Attempt) -> None:
    """Compares two durations, each on one clock, so that the clocks need not agree."""
    if attempt.afresh_since is None or not claims.get("auth_time"):
        return
    since_asked = time.time() - attempt.afresh_since
    if claims["iat"] - claims["auth_time"] > since_asked + 2:  # Its times are whole seconds.
        cause = "The provider was told to ask the person again (prompt=login), and did not."
        raise SignInError(Failure.NOT_ACCEPTED, cause)


def _claim(claims: Mapping[str, Any], name: str) -> list[str]:
    """The texts in a claim, which may be nested, as in Keycloak's realm_access.roles."""
    value: Any = claims
    for key in [name] if name in claims else name.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    values = value if isinstance(value, list) else [value]
    return [text for text in values if isinstance(text, str) and text]
