#!/bin/sh
# Checks an unpacked bundle, then loads its images.
# Usage: [ENGINE=podman] deploy/load.sh
set -eu
cd "$(dirname "$0")/.."

sha256sum --check --quiet SHA256SUMS
awk '$2 ~ /^\.\/images\// { print $2 }' SHA256SUMS | while read -r image; do
    "${ENGINE:-docker}" load --input "$image"
done
