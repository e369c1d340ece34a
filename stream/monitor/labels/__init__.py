"""People's labels: which posts to ask about, what was answered, and what follows from it."""
