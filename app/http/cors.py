"""Lets pages from the origins that a site lists call the service from a browser."""

from collections.abc import Collection

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp


def allowing_origins(app: ASGIApp, origins: Collection[str]) -> ASGIApp:
    """Cookies are never allowed, so such a page must send its own key or token."""
    if not origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=("GET", "POST"),
        allow_headers=("*",),
        allow_private_network=True,
        expose_headers=("*",),
    )
