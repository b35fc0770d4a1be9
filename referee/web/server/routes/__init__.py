"""What answers each address. `app.py` has the list of addresses."""
