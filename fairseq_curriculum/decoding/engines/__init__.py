"""Beam search by fairseq or by CTranslate2, and the word constraints."""
