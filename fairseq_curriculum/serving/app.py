"""The routes. No text of a request is ever logged."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from fairseq_curriculum import __version__
from fairseq_curriculum.decoding import Paraphraser, Result
from fairseq_curriculum.decoding.folder import glossaries_in
from fairseq_curriculum.decoding.glossary import Glossary
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.serving import batching, requests
from fairseq_curriculum.serving.access import Access
from fairseq_curriculum.text.edits import edits
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline

logger = logging.getLogger(__name__)

_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'"
_PAGE_HEADERS = {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"}


class Answer(BaseModel):
    results: list[Result]


def create_app(paraphraser: Paraphraser, name: str, usual: CallOptions, access: Access) -> FastAPI:
    """`name` is shown on the page, and `usual` are the options of a request that gives none."""

    async def require_own_site(request: Request) -> None:
        if reason := access.why_foreign(request.headers):
            raise HTTPException(403, reason)

    async def require_key(request: Request) -> None:
        if not access.has_key(request.headers):
            detail = "send the server's key in the header Authorization: Bearer KEY"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    # FastAPI's own pages load scripts from the network, and its schema would skip the checks.
    guards, keyed = [Depends(require_own_site)], [Depends(require_key)]
    app = FastAPI(
        title="fairseq-curriculum", version=__version__, openapi_url=None, dependencies=guards
    )
    batcher = batching.Batcher(paraphraser)
    content = {"application/json": {"schema": requests.Request.model_json_schema()}}
    body = {"requestBody": {"required": True, "content": content}}

    @app.post("/paraphrase", dependencies=keyed, openapi_extra=body, response_model=Answer)
    async def paraphrase(request: Request) -> Response:
        """A result for each text, as a line of `paraphrase --format jsonl`."""
        sent = await _body(request)
        try:  # the operator may have edited one, and its mistakes are not for clients to read
            Glossary([*glossaries_in(paraphraser.folder.path), *usual.glossary])
        except UserError as error:
            logger.error(error)
            raise HTTPException(503, "the server's glossary has a mistake; see its log") from None
        try:
            asked = requests.parse(sent)
            CallOptions.of(options := asked.options(usual)).resolved(paraphraser.folder)
            results = await batcher.paraphrase(asked.texts, options)
        except UserError as error:
            raise HTTPException(
                422, str(error).replace(str(paraphraser.folder.path), name)
            ) from None
        except batching.BusyError:
            limits = (
                f"{batching.MAX_WAITING_REQUESTS} requests or {batching.MAX_WAITING_TEXTS:,} texts"
            )
            raise HTTPException(
                503, f"the queue is full, at {limits}", {"Retry-After": "1"}
            ) from None
        except Exception as error:  # whose message or traceback might quote the text
            logger.error(f"a request failed with {type(error).__name__}")
            raise HTTPException(500, "the model failed on this request") from None
        rows = [_with_edits(result) if asked.edits else asdict(result) for result in results]
        return Response(json.dumps({"results": rows}), media_type="application/json")

    @app.get("/model", dependencies=keyed)
    async def model() -> dict[str, Any]:
        """What the model is, and its scores on held-out pairs."""
        return _described(paraphraser, usual) | {"name": name}

    @app.get("/health")
    async def health() -> dict[str, str]:
        """The server answers only once its model is loaded."""
        return {"status": "ready"}

    app.get("/openapi.json", include_in_schema=False)(lambda: app.openapi())
    for route, (file, kind) in _FILES.items():
        _add_file(app, route, (Path(__file__).with_name("page") / file).read_bytes(), kind)
    return app


def _add_file(app: FastAPI, route: str, content: bytes, kind: str) -> None:
    @app.get(route, include_in_schema=False)
    async def file() -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=kind)


async def _body(request: Request) -> bytes:
    body, most = bytearray(), requests.MAX_BODY_BYTES
    too_large = HTTPException(413, f"the body is over {most:,} bytes; send fewer texts at once")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    try:
        async for part in request.stream():
            if len(body := body + part) > most:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)


def _with_edits(result: Result) -> dict[str, Any]:
    found = [
        asdict(one) | {"edits": [edit._asdict() for edit in edits(result.source, one.text)]}
        for one in result.paraphrases
    ]
    return {"source": result.source, "paraphrases": found}


def _described(paraphraser: Paraphraser, usual: CallOptions) -> dict[str, Any]:
    settings, pipeline = paraphraser.folder.settings, paraphraser.folder.pipeline
    base = pipeline.base["name"] if isinstance(pipeline, PretrainedPipeline) else None
    return {
        "architecture": base or paraphraser.training.get("arch", settings["model"]),
        "parameters": settings.get("parameters"),
        "pairs": paraphraser.training.get("pairs"),
        "language": pipeline.language,
        "mode": usual.mode or settings["mode"],
        "styles": [*([""] if pipeline.untagged else []), *paraphraser.styles],
        "style": usual.style,
        "scores": settings.get("scores"),
    }
