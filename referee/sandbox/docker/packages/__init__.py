"""Fetching the packages that a bot declares."""
