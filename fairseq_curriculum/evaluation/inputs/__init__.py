"""Reading sources, references and outputs, and warning of what looks wrong in them."""
