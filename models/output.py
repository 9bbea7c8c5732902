"""Writes a command's files whole, and all of them or none."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_OWNER_ONLY, _AS_UMASK_ALLOWS = 0o600, 0o666


class Drafts:
    """Hidden files, each beside the file whose place it will take. See `together`."""

    def __init__(self) -> None:
        self._finished: dict[Path, Path] = {}
        self._hidden: list[Path] = []

    @contextmanager
    def open(self, path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
        """Pass `private` for patients' values: only the owner can read such a file, if it is new.

        A file that replaces another gets that one's permissions, once it is whole.
        """
        path = path.resolve()
        with self._beside(path, private) as file:
            yield file
        self._finished[path] = Path(file.name)

    def write(self, path: Path, content: bytes, *, private: bool = False) -> None:
        with self.open(path, private=private) as file:
            file.write(content)

    @contextmanager
    def _beside(self, path: Path, private: bool) -> Iterator[BinaryIO]:
        draft = path.with_name(f".{path.name[:48]}.{secrets.token_hex(4)}.part")
        replaced = path.stat() if path.exists() else None
        mode = _OWNER_ONLY if private or replaced else _AS_UMASK_ALLOWS
        self._hidden.append(draft)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if replaced:
            _copy_permissions(replaced, draft)

    def _put_in_place(self) -> None:
        """If one cannot take its place, those before it are put back as they were."""
        several = len(self._finished) > 1
        earlier = {
            path: self._copy_of(path) for path in self._finished if several and path.exists()
        }
        try:
            for path, draft in self._finished.items():
                draft.replace(path)
        except BaseException:
            for path, draft in self._finished.items():
                if draft.exists() or not several:
                    continue
                if path in earlier:
                    earlier[path].replace(path)
                else:
                    path.unlink()
            raise

    def _copy_of(self, path: Path) -> Path:
        with path.open("rb") as original, self._beside(path, private=True) as copy:
            shutil.copyfileobj(original, copy)
        return Path(copy.name)

    def _discard(self) -> None:
        for path in self._hidden:
            path.unlink(missing_ok=True)


@contextmanager
def together() -> Iterator[Drafts]:
    """The files written in the block take their places when it ends, or none does if it fails."""
    drafts = Drafts()
    try:
        yield drafts
        drafts._put_in_place()
    finally:
        drafts._discard()


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """`together`, for one file."""
    with together() as drafts, drafts.open(path, private=private) as file:
        yield file


def _copy_permissions(replaced: os.stat_result, draft: Path) -> None:
    mode = stat.S_IMODE(replaced.st_mode)
    if draft.stat().st_gid != replaced.st_gid:
        try:
            os.chown(draft, -1, replaced.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # Those rights were given to another group.
    draft.chmod(mode)
