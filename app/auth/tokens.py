"""Authenticates CDS Hooks clients by their JWTs. Keys come from local files, never from `jku`."""

import json
import time
from pathlib import Path
from typing import Any

import jwt

from app.audit.trail import Trail
from app.auth.principal import Credentials, Principal, UnidentifiedError
from models.errors import DefinitionError

# By key type and curve. `none` and HMAC are forbidden.
_ALGORITHMS = {
    ("RSA", None): ["RS384", "RS256", "RS512", "PS256", "PS384", "PS512"],
    ("EC", "P-256"): ["ES256"],
    ("EC", "P-384"): ["ES384"],
    ("EC", "P-521"): ["ES512"],
    ("OKP", "Ed25519"): ["EdDSA"],
}
_LEAST_RSA_BITS = 2048
_CLAIMS = ["iss", "aud", "exp", "iat", "jti"]
_CLOCK_SKEW_SECONDS = 60

SigningKey = tuple[Any, list[str]]
"""A public key, and the algorithms that it may sign with."""


class Issuers:
    """Each has its own keys, so that one record system cannot sign as another."""

    def __init__(self, key_sets: dict[str, Path], public_url: str | None) -> None:
        if public_url is None:
            raise DefinitionError(
                "--jwt-issuer needs --public-url, the address that clients call and sign as `aud`."
            )
        self._keys = {issuer: _read_key_set(path) for issuer, path in key_sets.items()}
        self._public_url = public_url

    def claims(self, token: bytes, path: str) -> dict[str, Any]:
        """Those of a token that a trusted issuer signed for this path."""
        audience = self._public_url + path
        try:
            return self._verified(token, audience)
        except jwt.InvalidAudienceError:
            raise _refusal("Its aud is not the public URL of this route.") from None
        except jwt.ImmatureSignatureError:
            raise _refusal("It is dated in the future. Check the clocks.") from None
        except jwt.ExpiredSignatureError:
            raise _refusal("It has expired.") from None
        except jwt.PyJWTError:  # Its text can quote the token.
            raise _refusal(
                "It needs typ JWT, a listed iss, a signature by that issuer's key with this kid, "
                "and aud, exp, iat and jti."
            ) from None

    def _verified(self, token: bytes, audience: str) -> dict[str, Any]:
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        header, issuer = unverified["header"], unverified["payload"].get("iss")
        keys = self._keys.get(issuer, {}) if isinstance(issuer, str) else {}
        if header.get("kid") not in keys or header.get("typ") not in ("JWT", "jwt"):
            raise jwt.InvalidTokenError
        key, algorithms = keys[header["kid"]]
        claims = jwt.decode(
            token,
            key,
            algorithms,
            options={"require": _CLAIMS},
            audience=audience,
            leeway=_CLOCK_SKEW_SECONDS,
        )
        if not claims["jti"] or not isinstance(claims["exp"], int | float):
            raise jwt.InvalidTokenError
        if claims["exp"] <= time.time():  # The leeway is only for a client's clock that is ahead.
            raise jwt.ExpiredSignatureError
        return claims


class SignedTokens:
    """Authenticates the issuer of a valid token, which is then used up."""

    def __init__(self, issuers: Issuers, trail: Trail) -> None:
        self._issuers = issuers
        self._trail = trail

    async def identify(self, credentials: Credentials) -> Principal | None:
        if credentials.secret.count(b".") != 2:
            return None
        claims = self._issuers.claims(credentials.secret, credentials.path)
        if not await self._trail.claim_token(claims["iss"], claims["jti"], claims["exp"]):
            raise _refusal("Its jti has been used. Sign a new token for each request.")
        return Principal(f"jwt:{claims['iss']}")


def _refusal(why: str) -> UnidentifiedError:
    challenge = 'Bearer error="invalid_token"'
    return UnidentifiedError("invalid_token", f"The token is refused. {why}", challenge)


def _read_key_set(path: Path) -> dict[str, SigningKey]:
    try:
        key_set = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DefinitionError(f"{path} cannot be read as a JSON Web Key Set: {error}") from None
    listed = key_set.get("keys") if isinstance(key_set, dict) else None
    keys: dict[str, SigningKey] = {}
    for number, jwk in enumerate(listed if isinstance(listed, list) else [], 1):
        if not isinstance(jwk, dict) or not isinstance(jwk.get("kid"), str) or jwk["kid"] in keys:
            raise DefinitionError(f"Key {number} in {path} needs a kid of its own.")
        if jwk.get("use", "sig") == "sig":
            keys[jwk["kid"]] = _key(jwk, f"Key {number} in {path}")
    if not keys:
        raise DefinitionError(f'{path} has no signing key. It should hold {{"keys": [...]}}.')
    return keys


def _key(jwk: dict[str, Any], name: str) -> SigningKey:
    if "d" in jwk or "k" in jwk:
        raise DefinitionError(f"{name} is private or shared. Give only the client's public key.")
    try:
        possible = _ALGORITHMS[jwk["kty"], jwk.get("crv")]
        algorithms = [it for it in possible if jwk.get("alg", it) == it]
        key = jwt.PyJWK(jwk, algorithms[0]).key
    except (LookupError, TypeError, jwt.PyJWTError):
        raise DefinitionError(f"{name} is not an RSA, EC or Ed25519 key for signing.") from None
    if jwk["kty"] == "RSA" and key.key_size < _LEAST_RSA_BITS:
        raise DefinitionError(f"{name} has under {_LEAST_RSA_BITS} bits.")
    return key, algorithms
