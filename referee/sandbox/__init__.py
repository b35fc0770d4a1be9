"""Where bots are built and run: in Docker containers, or as plain processes."""
