#!/bin/sh
# Packs every image that the compose files name, and the files that run them, for a host with no
# internet. With --local, it packs the images as they are here, and neither builds nor pulls.
# Usage: [ENGINE=podman] deploy/bundle.sh [--local] FILE.tar.gz
set -eu

engine=${ENGINE:-docker}
fetch=yes
if [ "${1:-}" = --local ]; then
    fetch=
    shift
fi
bundle=${1:?name the file to write, such as clinfer.tar.gz}
source=$(dirname "$0")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
packed=$work/clinfer

mkdir -p "$packed/images" "$packed/deploy/site/models" "$packed/deploy/tls"
tar -C "$source" -cf - LICENSE README.md docs docker-compose.yml deploy/Caddyfile \
    deploy/compose.replicas.yml deploy/compose.sign-in.yml deploy/database.sql deploy/load.sh \
    deploy/alerts.yml deploy/helm CHANGELOG.md > "$work/files.tar"
tar -C "$packed" -xf "$work/files.tar"

# By tag: a digest does not survive `docker load`.
images=$(sed -n 's/^ *image: //p' "$packed/docker-compose.yml" "$packed/deploy/compose.replicas.yml")
for image in $images; do
    case $fetch:$image in
        yes:localhost/*) "$engine" build --pull --tag "$image" "$source" ;;
        yes:*) "$engine" pull "$image" ;;
    esac
    "$engine" save --output "$packed/images/$(basename "${image%:*}").tar" "$image"
done

(cd "$packed" && find . -type f -exec sha256sum {} +) > "$work/SHA256SUMS"
mv "$work/SHA256SUMS" "$packed"
# The containers' users are not the files' owner.
chmod -R u=rwX,go=rX "$packed"
tar -C "$work" --owner=0 --group=0 -czf "$bundle" clinfer
sha256sum "$bundle"
