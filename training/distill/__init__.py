"""Training the CNN on what a transformer says about unlabelled posts."""
