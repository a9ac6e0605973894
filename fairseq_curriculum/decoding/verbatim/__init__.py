"""Text that must come out as it went in: found, hidden from the model, and put back."""
