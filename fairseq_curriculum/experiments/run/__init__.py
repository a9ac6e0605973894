"""Planning and running the steps of a study."""
