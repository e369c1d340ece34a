"""Star-rated reviews from web pages, as labelled posts."""
