#!/usr/bin/env bash
# A starter bot. Improve choose. Stdout is for replies only: log with echo ... >&2.

# Sets `action` to one of `legal`. `view` is the position as this seat sees it, in JSON:
# read a field with $(jq .need <<<"$view"), which takes a few milliseconds.
choose() {
    local view=$1 legal=("${@:2}")
    action=${legal[RANDOM % ${#legal[@]}]}
}

# One jq for the whole run turns each message that needs a reply into tab-separated fields.
jq --unbuffered --raw-output '
    select(has("id")) | [.type, .id, .seed // 0, (.view | tojson)] + (.legal // []) | map(tostring) | join("\t")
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
