"""The tokeniser of a pretrained Hugging Face model, as a text pipeline."""
