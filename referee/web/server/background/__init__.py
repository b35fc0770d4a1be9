"""What a server does in the background: checking uploads, and playing seasons and the practice ladder."""
