"""`serve`: an HTTP interface over `Paraphraser`, and a page that uses it."""
