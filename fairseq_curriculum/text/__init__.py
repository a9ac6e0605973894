"""From raw text to a model's tokens and back. Only this package knows how tokens spell words."""
