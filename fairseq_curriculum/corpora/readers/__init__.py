"""A reader for each corpus, and for the kinds of file that users bring."""
