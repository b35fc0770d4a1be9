# A starter bot in jq. Improve choose. Stdout is for replies only: log with debug.

# Returns one of the strings in $legal, within $time_ms. $view is the position as $seat sees it,
# and $events is what has happened since the last message.
def choose($view; $legal; $seat; $events; $time_ms): $legal[$legal | length / 2 | floor];

select(has("id"))
| if .type == "act" then {id, action: choose(.view; .legal; .seat; .events; .time_ms)} else {id} end
