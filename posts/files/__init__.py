"""The one reader for files of posts, and the writers of results."""
