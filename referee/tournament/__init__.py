"""Running seasons: beginning them, playing them and ruling on them."""
