#!/usr/bin/env bash
# A starter bot. Improve choose. Stdout is for replies only: log with echo ... >&2.

# Sets `action` to one of `legal`, within `time_ms`. `view` is the position as `seat` sees it, and `events` is
# what has happened since the last message. Both are JSON: $(jq .need <<<"$view") takes a few milliseconds.
choose() {
    local view=$1 seat=$2 events=$3 time_ms=$4 legal=("${@:5}")
    action=${legal[RANDOM % ${#legal[@]}]}
}

# One jq for the whole run turns each message that needs a reply into tab-separated fields.
jq --unbuffered --raw-output '
    select(has("id")) | [.type, .id, .seed // 0, (.view | tojson), .seat, (.events | tojson), .time_ms]
    + (.legal // []) | map(tostring) | join("\t")
' | while IFS=$'\t' read -r -a fields; do
    type=${fields[0]} id=${fields[1]}
    if [[ $type == hello ]]; then RANDOM=${fields[2]}; fi
    if [[ $type == act ]]; then
        choose "${fields[@]:3}"
        # An action never needs escaping.
        printf '{"id":%d,"action":"%s"}\n' "$id" "$action"
    else
        printf '{"id":%d}\n' "$id"
    fi
done
