"""Closing a season into an audit file, and verifying that file."""
