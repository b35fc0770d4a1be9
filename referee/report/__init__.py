"""Results for people and for other programs: tables, replays as text, and exports."""
