"""Results as tables and files: standings, exports, logs, and results that others bring."""
