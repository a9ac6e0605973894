"""Languages that are written without spaces between their words."""

import re
from collections.abc import Iterable
from itertools import islice

from fairseq_curriculum.text.languages import primary_language

# Han, kana, Thai, Lao, Tibetan, Myanmar and Khmer. Each such character counts as a word.
UNSPACED = re.compile(
    r"[\u0e01-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30ff\u3400-\u9fff"
    r"\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
# sacreBLEU's tokeniser for each. Its ja-mecab would need packages that we do not install.
_TOKENISERS = {"zh": "zh", "yue": "zh"} | dict.fromkeys(
    ["ja", "th", "lo", "bo", "my", "km"], "char"
)
_SCRIPTS = {
    "ja": "\u3041-\u30ff",
    "th": "\u0e01-\u0e7f",
    "lo": "\u0e80-\u0eff",
    "bo": "\u0f00-\u0fff",
    "my": "\u1000-\u109f",
    "km": "\u1780-\u17ff",
}
_SENTENCE_END = re.compile(r"[.?!…。？！؟।][\"'”’»」)]*\s*$")


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def unspaced_tokeniser(language: str) -> str | None:
    """None for a language with spaces. zh-TW counts as zh."""
    return _TOKENISERS.get(primary_language(language))


def unspaced_language(sentences: Iterable[str]) -> str | None:
    """By the script of the first thousand; None for text with spaces."""
    text = "".join(islice(sentences, 1000))
    if text.isascii() or 2 * len(UNSPACED.findall(text)) <= sum(map(str.isalpha, text)):
        return None
    counts = {code: len(re.findall(f"[{letters}]", text)) for code, letters in _SCRIPTS.items()}
    commonest = max(counts, key=counts.__getitem__)
    return commonest if counts[commonest] > len(text) / 20 else "zh"
