"""Runs trusted bots as plain processes. It keeps the clock, but isolates and limits nothing."""
