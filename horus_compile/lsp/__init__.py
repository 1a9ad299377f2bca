"""A language server for `.horus` files. Only `server` knows the protocol, and nothing imports the user's code."""
