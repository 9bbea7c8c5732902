"""`clinfer serve`: reads the settings from flags and the environment, and runs the server."""

import re
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DEFAULT_STATE, Audit, DefaultModels, Models, State, by_task
from app.settings import Settings


def serve(
    host: Annotated[
        str, typer.Option(envvar="CLINFER_HOST", help="Any but loopback needs a key defined.")
    ] = Settings.host,
    port: Annotated[int, typer.Option(envvar="CLINFER_PORT", min=0, max=65535)] = Settings.port,
    require_key: Annotated[
        bool,
        typer.Option(
            "--require-key",
            envvar="CLINFER_REQUIRE_KEY",
            help="Trust no caller on this machine, even before the first key. Allows any --host.",
        ),
    ] = Settings.require_key,
    workers: Annotated[
        int, typer.Option(envvar="CLINFER_WORKERS", min=1, help="Processes; one for each core.")
    ] = Settings.workers,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    audit: Audit = None,
    log_requests: Annotated[
        bool, typer.Option(envvar="CLINFER_LOG_REQUESTS", help="Refusals are logged either way.")
    ] = Settings.log_requests,
    request_timeout: Annotated[
        float,
        typer.Option(envvar="CLINFER_REQUEST_TIMEOUT", min=0.1, help="Seconds to send a request."),
    ] = Settings.request_timeout,
    max_in_flight: Annotated[
        int, typer.Option(envvar="CLINFER_MAX_IN_FLIGHT", min=1, help="Requests, for each worker.")
    ] = Settings.max_in_flight,
    code_map: Annotated[
        Path | None,
        typer.Option(envvar="CLINFER_CODE_MAP", help="TOML file of your record system's codes."),
    ] = None,
    max_age_months: Annotated[
        int,
        typer.Option(envvar="CLINFER_MAX_AGE_MONTHS", min=1, help="Skip older FHIR values."),
    ] = Settings.max_age_months,
    patient_system: Annotated[
        str | None,
        typer.Option(
            envvar="CLINFER_PATIENT_SYSTEM",
            metavar="URI",
            help="The FHIR identifier system of your record numbers, or Patient.id.",
        ),
    ] = None,
    cors_origin: Annotated[
        list[str] | None,
        typer.Option(
            envvar="CLINFER_CORS_ORIGIN",
            metavar="https://HOST",
            help="An origin whose pages may call from a browser. Repeat for more.",
        ),
    ] = None,
    jwt_issuer: Annotated[
        list[str] | None,
        typer.Option(
            envvar="CLINFER_JWT_ISSUER",
            metavar="ISSUER=FILE",
            help="A CDS Hooks client to trust, and its JSON Web Key Set. Repeat for more.",
        ),
    ] = None,
    public_url: Annotated[
        str | None,
        typer.Option(envvar="CLINFER_PUBLIC_URL", help="The base URL that clients call."),
    ] = None,
    sign_in: Annotated[
        Path | None,
        typer.Option(
            envvar="CLINFER_SIGN_IN",
            help="TOML file of your OpenID Connect provider, and the groups that may sign in.",
        ),
    ] = None,
) -> None:
    """Serve predictions, the console and the API docs."""
    from app.server import run_server

    run_server(
        Settings(
            state=state.expanduser(),
            host=host,
            port=port,
            require_key=require_key,
            workers=workers,
            models=models,
            default_models=by_task(default_model),
            audit=audit,
            log_requests=log_requests,
            request_timeout=request_timeout,
            max_in_flight=max_in_flight,
            code_map=code_map and code_map.expanduser(),
            max_age_months=max_age_months,
            patient_system=_identifier_system(patient_system),
            cors_origins=tuple(map(_origin, cors_origin or [])),
            jwt_issuers=_key_sets(jwt_issuer or []),
            public_url=_base_url(public_url),
            sign_in=sign_in and sign_in.expanduser(),
        )
    )


def _key_sets(pairs: list[str]) -> dict[str, Path]:
    parts = [pair.rpartition("=") for pair in pairs]
    key_sets = {issuer: Path(file).expanduser() for issuer, _, file in parts if issuer and file}
    if len(key_sets) < len(pairs):
        raise typer.BadParameter(
            "Give each issuer once, as ISSUER=FILE.", param_hint="--jwt-issuer"
        )
    return key_sets


def _identifier_system(system: str | None) -> str | None:
    if system is not None and not re.fullmatch(r"Patient\.id|[A-Za-z][A-Za-z0-9+.-]*:\S+", system):
        advice = "Give a Patient.identifier.system, such as urn:oid:1.2.3, or Patient.id."
        raise typer.BadParameter(advice, param_hint="--patient-system")
    return system


def _origin(text: str) -> str:
    """As a browser writes it: in lower case, with no path, and no port if it is the default."""
    match = re.fullmatch(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]+)?/?", text.lower())
    if not match:
        advice = "Write each as https://HOST[:PORT], with no path and no wildcard."
        raise typer.BadParameter(advice, param_hint="--cors-origin")
    scheme, host, port = match.groups("")
    is_default = (scheme, port) in (("http", ":80"), ("https", ":443"))
    return f"{scheme}://{host}{'' if is_default else port}"


def _base_url(url: str | None) -> str | None:
    if url is not None and not re.fullmatch(r"https?://[^\s/?#][^\s?#]*", url):
        raise typer.BadParameter("Write it as https://HOST[/PREFIX].", param_hint="--public-url")
    return url and url.rstrip("/")
