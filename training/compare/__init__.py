"""Classic methods beside the CNN: recipes of text steps, features and a classifier."""
