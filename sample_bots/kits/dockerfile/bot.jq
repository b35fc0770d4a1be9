# A starter bot in jq. Improve choose. Stdout is for replies only: log with debug.

# Returns one of the strings in $legal. $view is the position as this seat sees it.
def choose($view; $legal): $legal[$legal | length / 2 | floor];

select(has("id"))
| if .type == "act" then {id, action: choose(.view; .legal)} else {id} end
