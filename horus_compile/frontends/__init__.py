"""One folder per language, each turning text into the IR."""
