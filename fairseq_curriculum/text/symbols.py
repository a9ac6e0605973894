"""The tokens that are no text: fairseq's own symbols, its fillers, and direction tags."""

import re

RESERVED = ("<s>", "<pad>", "</s>", "<unk>")  # in the order of their ids
BOS, PAD, EOS, UNK = range(len(RESERVED))
FILLER = re.compile(r"madeupword\d{4}")
UNNAMED = re.compile(r"<row:\d+>")  # a pretrained model's token that no dictionary can hold
DIRECTION_TAG = re.compile(r"<2[^\s<>]+>")


def style_tag(style: str) -> str:
    return f"<2{style}>"


def split_style(text: str) -> tuple[str, str]:
    """("formal", "hi") for "<2formal> hi"; the style is empty where there is no tag."""
    tag = DIRECTION_TAG.match(text)
    return (tag[0][2:-1], text[tag.end() :].lstrip()) if tag else ("", text)


def without_tag(source: str) -> str:
    """A direction tag instructs the model. It is no part of the sentence, nor of its copy."""
    return split_style(source)[1]
