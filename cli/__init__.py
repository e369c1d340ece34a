"""Settings and commands: wiring only, with heavy imports inside the commands."""
