"""Is this bot fit to enter? Its trial start, and the steps of `referee check`."""
