"""clinfer serve"""

from typing import Annotated

import typer

from app.cli.options import DEFAULT_STATE, Audit, DefaultModels, Models, State, by_task


def serve(
    host: Annotated[
        str, typer.Option(envvar="CLINFER_HOST", help="Any but loopback needs a key defined.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="CLINFER_PORT", min=0, max=65535)] = 8000,
    workers: Annotated[
        int, typer.Option(envvar="CLINFER_WORKERS", min=1, help="Processes; one for each core.")
    ] = 1,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    audit: Audit = None,
    log_requests: Annotated[
        bool, typer.Option(envvar="CLINFER_LOG_REQUESTS", help="Refusals are logged either way.")
    ] = True,
    request_timeout: Annotated[
        float,
        typer.Option(envvar="CLINFER_REQUEST_TIMEOUT", min=0.1, help="Seconds to send a request."),
    ] = 30,
    max_in_flight: Annotated[
        int, typer.Option(envvar="CLINFER_MAX_IN_FLIGHT", min=1, help="Requests, for each worker.")
    ] = 1024,
) -> None:
    """Serve predictions, the console and the API docs."""
    from app.server import run_server
    from app.settings import Settings

    run_server(
        Settings(
            state=state.expanduser(),
            host=host,
            port=port,
            workers=workers,
            models=models,
            default_models=by_task(default_model),
            audit=audit,
            log_requests=log_requests,
            request_timeout=request_timeout,
            max_in_flight=max_in_flight,
        )
    )
