"""`--column`: paraphrasing one column of a table, a few rows at a time."""
