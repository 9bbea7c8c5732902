"""Declares FHIR and CDS Hooks to the gateway."""

from app.auth.principal import Authenticator
from app.ehr.cds import routes as cds_routes
from app.ehr.chart.codemap import load_code_map
from app.ehr.fhir import routes as fhir_routes
from app.ehr.fhir.outcome import refusal_response
from app.ehr.fhir.reading.chart import SiteRules
from app.http.adapter import Adapter
from app.runtime import Runtime


def ehr_adapters(runtime: Runtime) -> list[Adapter]:
    settings = runtime.settings
    codes = load_code_map(settings.code_map, runtime.service.catalog)
    rules = SiteRules(codes, settings.max_age_months, settings.patient_system)
    fhir = Adapter(
        prefix=fhir_routes.router.prefix,
        routers=[fhir_routes.router],
        refusal_response=lambda refusal: refusal_response(
            refusal.status, refusal.faults, refusal.headers
        ),
        provides=[rules],
    )
    cds_hooks = Adapter(
        prefix=cds_routes.router.prefix,
        routers=[cds_routes.router],
        authenticators=_signed_tokens(runtime),
        provides=[rules],
    )
    return [fhir, cds_hooks]


def _signed_tokens(runtime: Runtime) -> list[Authenticator]:
    settings = runtime.settings
    if not settings.jwt_issuers:
        return []
    from app.auth.tokens import Issuers, SignedTokens  # PyJWT's cryptography is slow to load.

    return [SignedTokens(Issuers(settings.jwt_issuers, settings.public_url), runtime.trail)]
