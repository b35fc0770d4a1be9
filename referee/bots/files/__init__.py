"""A submission's files, read from a folder or an archive that may hold anything."""
