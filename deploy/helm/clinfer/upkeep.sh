#!/bin/sh
# What the chart's jobs run, in the archive's folder.
# Usage: upkeep.sh anchor | backup KEEP | retention DAYS [--dry-run]
set -eu
umask 077

# Checks the trail against the last anchor, which vouches for the ones before, and adds a new one.
anchor() {
    if [ -s anchors.txt ]; then set -- --anchor "$(tail -n 1 anchors.txt)"; fi
    newest=$(clinfer audit verify "$@")
    echo "$newest" >> anchors.txt
    sync anchors.txt .
    echo "Anchor: $newest"
}

backup() {
    mkdir -p backups
    # The draft of a job that was killed holds patients' values, and no one would see it.
    find backups -maxdepth 1 -type d -name '.auto-*' -mtime +0 -exec rm -r {} +
    clinfer audit backup "backups/auto-$(date -u +%Y%m%dT%H%M%SZ).db"
    # Copies of a trail that was replaced or rewritten must never push out those of the true one.
    anchor
    if [ "$1" -gt 0 ]; then
        printf '%s\n' backups/auto-*.db | head -n "-$1" | xargs -r rm -v
    fi
}

retention() {
    # A purge would hide that the trail had been rewritten.
    anchor
    clinfer audit purge --older-than "$@"
}

"$@"
