"""Gets pages to a browser quickly: compressed, and their files kept there until they change."""

import gzip
import hashlib
import mimetypes
import os
from functools import lru_cache
from pathlib import Path

from starlette.datastructures import Headers
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response
from starlette.staticfiles import NotModifiedResponse, PathLike, StaticFiles
from starlette.types import Receive, Scope, Send

# Large, and asked for as a page starts. Neither holds a secret that its size could give away.
_COMPRESSED_PATHS = frozenset({"/tasks", "/openapi.json"})


class CompressedDefinitions(GZipMiddleware):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = super().__call__ if scope.get("path") in _COMPRESSED_PATHS else self.app
        await app(scope, receive, send)


class StaticFolder(StaticFiles):
    def file_response(
        self, full_path: PathLike, stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        asked = Headers(scope=scope)
        compressed = "gzip" in asked.get("accept-encoding", "")
        content, tag = _prepared(Path(full_path), stat_result.st_mtime_ns, compressed)
        # A browser asks each time whether its copy is current, so an upgrade shows at once.
        headers = {"cache-control": "no-cache", "etag": tag, "vary": "accept-encoding"}
        if compressed:
            headers["content-encoding"] = "gzip"
        response = Response(content, status_code, headers, mimetypes.guess_type(full_path)[0])
        if self.is_not_modified(response.headers, asked):
            return NotModifiedResponse(response.headers)
        return response


@lru_cache(maxsize=512)
def _prepared(path: Path, modified: int, compressed: bool) -> tuple[bytes, str]:
    """The bytes to send, and their tag. A tag made from the date could survive an upgrade."""
    content = path.read_bytes()
    if compressed:
        content = gzip.compress(content, compresslevel=4, mtime=0)
    return content, f'"{hashlib.sha256(content).hexdigest()[:20]}"'
