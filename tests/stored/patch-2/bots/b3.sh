#!/bin/bash
echo '3' >&2

while read -r line; do
    [[ $line =~ \"id\":([0-9]+) ]] || continue
    id=${BASH_REMATCH[1]} action=
    [[ $line =~ \"legal\":\[(\"[^\"]*\") ]] && action=",\"action\":\"3\""
    echo "{\"id\":$id$action}"
done
