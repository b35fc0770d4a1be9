"""The images that bots are built on and into."""
