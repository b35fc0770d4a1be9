"""The results site, and the server that also takes entries."""
