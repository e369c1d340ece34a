"""X: the filtered stream, recent search and lookup, all within one daily budget."""
