"""Extension points that fairseq lacks. They do nothing for tasks that do not ask for them."""
