"""Each platform's JSON, understood once for live and file input alike.

Every module has `recognises(message)` and `read(message)`. `read` returns nothing for a message
that holds no post, and raises `BadPostError` for a malformed one.
"""
