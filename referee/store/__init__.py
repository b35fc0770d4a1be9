"""The results folder's SQLite databases."""
