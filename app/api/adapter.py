"""Declares the service's own API to the gateway."""

from functools import partial

from app import limits
from app.api import console, files, monitoring, operations, predictions, records, tasks
from app.api.docs import routes as docs
from app.http.adapter import Adapter
from app.runtime import Runtime


def api_adapter(runtime: Runtime) -> Adapter:
    adapter = Adapter(
        routers=[
            predictions.router,
            files.router,
            records.router,
            monitoring.router,
            tasks.router,
            operations.router,
            docs.router,
            console.router,
        ],
        max_body_bytes_by_path={
            "/predict": limits.MAX_PREDICT_BYTES,
            "/predict/batch": limits.MAX_BATCH_BYTES,
            "/predict/file": limits.MAX_UPLOAD_BYTES,
            "/predict/file/preview": limits.MAX_UPLOAD_BYTES,
            "/predict/file/profile": limits.MAX_PREDICT_BYTES,
        },
        public_paths={"/", "/docs", "/docs/", "/openapi.json", "/health/live", "/health/ready"},
        static_folders={**docs.STATIC_FOLDERS, **console.STATIC_FOLDERS},
        shortcuts={"/predict": partial(predictions.predict_one, runtime)},
    )
    if runtime.sessions is None:
        return adapter
    from app.api.sign_in import with_sign_in  # Authlib is slow to load.

    return with_sign_in(adapter, runtime.sessions)
