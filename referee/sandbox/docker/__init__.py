"""The Docker sandbox: one locked-down container for each bot."""
