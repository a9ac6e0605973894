"""`--arch pretrained`: a Hugging Face encoder-decoder as a fairseq model."""

import fairseq  # noqa: F401
