# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# sh publish.sh [SURVEY_FLAG...]: probes, and publishes the result in each directory that exists.
set -u

report=${INTEROP_STATE_DIR:-/run/interop}/report.json
labels_dir=${INTEROP_LABELS_DIR:-/etc/kubernetes/node-feature-discovery/features.d}
metrics_dir=${INTEROP_METRICS_DIR:-/var/lib/prometheus/node-exporter}

# export_to DIRECTORY FILE ARGUMENT...
export_to() {
    directory=$1 file=$2
    shift 2
    [ ! -d "$directory" ] || interop-probe export "$@" --from "$report" --output "$directory/$file"
}

publish() {
    # With no report, the labels are those of an earlier boot.
    [ -e "$report" ] || rm -f "$labels_dir/interop"
    status=0
    if ! interop-probe --json --previous "$report" --output "$report" "$@" ||
        ! export_to "$labels_dir" interop nfd --expires-after "${INTEROP_EXPIRES_AFTER:-1800}"; then
        rm -f "$labels_dir/interop"
        status=1
    fi
    # After a failure too: an unmet --require leaves a report that says why, and an old one's age
    # raises an alert.
    [ -e "$report" ] && export_to "$metrics_dir" interop.prom prometheus && return "$status"
}

if [ -z "${INTEROP_INTERVAL-}" ]; then
    publish "$@"
    exit
fi

# A container's first process gets only the signals that it handles.
sleeper=
trap '[ -z "$sleeper" ] || kill "$sleeper"; exit 0' INT TERM
while :; do
    publish "$@"
    sleep "$INTEROP_INTERVAL" &
    sleeper=$!
    wait "$sleeper" || exit
    sleeper=
done
