#!/bin/sh
# Rewrites the hash-pinned lists that the image installs. Arguments go to `uv lock`: --upgrade.
set -eu
cd "$(dirname "$0")/.."

uv lock "$@"
uv export --quiet --frozen --no-emit-project --output-file requirements.txt
uv export --quiet --frozen --only-group build --output-file deploy/build-requirements.txt
