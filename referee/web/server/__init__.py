"""`referee serve` and `referee submit`. Only `client` can be imported without the `server` extra."""
