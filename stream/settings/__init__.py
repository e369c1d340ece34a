"""Groups of settings. They import nothing heavy, so that `--help` answers at once."""
