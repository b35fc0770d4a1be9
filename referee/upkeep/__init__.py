"""Looking after a competition: its status, backups and disk."""
