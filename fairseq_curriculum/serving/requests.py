"""What a request may ask for, and its limits."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.errors import UserError

MAX_BODY_BYTES = 1_000_000
MAX_TEXTS, MAX_TEXT_CHARACTERS, MAX_CHARACTERS = 1000, 10_000, 200_000
MAX_N, MAX_BEAM, MAX_WORDS, MAX_GLOSSARY = 10, 32, 20, 10_000

_Phrase = Annotated[str, Field(max_length=200)]
_Phrases = Annotated[list[_Phrase], Field(max_length=MAX_WORDS)] | _Phrase


class Request(BaseModel):
    """Its options are those of `Paraphraser.paraphrase`, but none names a file or a model."""

    model_config = ConfigDict(strict=True, extra="forbid", title="Request")

    texts: list[Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]] = Field(max_length=MAX_TEXTS)
    edits: bool = Field(False, description="adds each paraphrase's edits of its source")
    n: int | None = Field(None, ge=1, le=MAX_N)
    beam: int | None = Field(None, ge=1, le=MAX_BEAM)
    style: _Phrase | None = None
    mode: Literal["paraphrase", "rewrite"] | None = None
    split_sentences: Literal["auto", "always", "never"] | None = None
    min_change: float | None = None
    length_penalty: float | None = None
    lm_weight: float | None = None
    avoid: _Phrases | None = None
    keep: _Phrases | None = None
    glossary: dict[_Phrase, _Phrase] | None = Field(None, max_length=MAX_GLOSSARY)
    prefix: _Phrase | None = None
    lookup: bool | None = None
    verbatim: bool | None = None
    faithful: bool | None = Field(None, description="only if the server was started with it")
    sample: bool | None = None
    temperature: float | None = None
    seed: int | None = None

    def options(self, usual: CallOptions) -> dict[str, Any]:
        """The server's own, with the request's laid over them."""
        asked = self.model_dump(exclude={"texts", "edits"}, exclude_none=True)
        if self.faithful and not (usual.faithful or usual.faithful_model):
            raise UserError("faithful needs a model of its own; start the server with --faithful")
        if self.glossary is not None:
            asked["glossary"] = [*usual.glossary, self.glossary]
        unused = ("temperature", "seed") if self.sample is False else ()
        return {name: value for name, value in usual.given.items() if name not in unused} | asked


def parse(body: bytes) -> Request:
    """As JSON, whatever type the client states. An error does not quote the text."""
    try:
        request = Request.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part)[:40] for part in first["loc"][:2] if "[" not in str(part))
        is_unknown = first["type"] == "extra_forbidden"
        problem = "a request has no such option" if is_unknown else first["msg"]
        raise UserError(f"{place or 'the body'}: {problem}") from None
    if sum(map(len, request.texts)) > MAX_CHARACTERS:
        raise UserError(f"texts: at most {MAX_CHARACTERS:,} characters in all; send fewer at once")
    return request
