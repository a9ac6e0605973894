"""Pretrained models that judge text. They need torch, and the extra `pretrained`."""
