"""Extension points that fairseq lacks."""
