#!/bin/sh
# Builds the image, then runs it confined as the compose file does, with no network at all.
# Usage: [ENGINE=podman] [RUN_OPTIONS=...] deploy/check-image.sh [BUILD OPTION]...
set -eu
cd "$(dirname "$0")/.."

engine=${ENGINE:-docker}
image=$(sed -n 's/^ *image: \(localhost\)/\1/p' docker-compose.yml)
name=clinfer-check-$$

inside() { "$engine" exec "$name" "$@"; }
logs() { "$engine" logs "$name" 2>&1; }

check() {
    claim=$1
    shift
    if "$@"; then echo "ok: $claim"; else echo "FAILED: $claim" && logs && exit 1; fi
}

becomes_healthy() {
    for _ in $(seq 60); do
        inside python -I /opt/clinfer/entrypoint.py health 2> /dev/null && return
        sleep 1
    done
    return 1
}

# The status of one prediction, asked for with the first key.
answers_with() {
    inside python -c '
import http.client, json, sys
case = {"task": "mammographic-mass", "features": {"birads": 4, "age": 58, "shape": "oval"}}
connection = http.client.HTTPConnection("127.0.0.1", 8000)
connection.request("POST", "/predict", json.dumps(case), {"x-api-key": sys.argv[1]})
sys.exit(connection.getresponse().status != int(sys.argv[2]))' "$key" "$1"
}

"$engine" build --tag "$image" "$@" .
trap '"$engine" rm --force --volumes "$name" > /dev/null' EXIT
# shellcheck disable=SC2086
"$engine" run --detach --name "$name" --network none --read-only --tmpfs /tmp --cap-drop all \
    --security-opt no-new-privileges --env CLINFER_WORKERS=2 ${RUN_OPTIONS:-} "$image" > /dev/null

check "it becomes healthy" becomes_healthy
check "the image declares that health check" \
    test -n "$("$engine" inspect --format '{{.Config.Healthcheck.Test}}' "$name" | grep health)"
check "it does not run as root" test "$(inside id -u)" = 10001
check "it has no capabilities" inside grep -Eq '^CapBnd:\s0+$' /proc/1/status
check "its root is read-only" inside grep -Eq '^\S+ / \S+ ro,' /proc/mounts
check "only its owner can read the first key" test "$(inside stat -c %a first-key)" = 600
key=$(inside cat first-key)
check "the first key gets a prediction" answers_with 200
check "the log does not hold the key" test -z "$(logs | grep -F "$key")"
check "it can train" inside sh -c 'clinfer train breast-nuclei --model centroid-cosine --out /tmp/new > /dev/null'

inside sh -c 'clinfer keys revoke first && rm first-key'
"$engine" stop --time 40 "$name" > /dev/null
check "SIGTERM ends it" test "$("$engine" inspect --format '{{.State.ExitCode}}' "$name")" = 0
"$engine" start "$name" > /dev/null
check "it becomes healthy again" becomes_healthy
check "a restart makes no other key" inside test ! -e first-key
check "the revoked key is refused" answers_with 401
check "the prediction was kept, and replays" inside sh -c 'clinfer audit replay > /dev/null'
