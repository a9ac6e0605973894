"""The `fairseq-curriculum` command: one module for each subcommand."""
