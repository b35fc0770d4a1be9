"""The public pages: written to a folder, or rendered one at a time by the server."""
