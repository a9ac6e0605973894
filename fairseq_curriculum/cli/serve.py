"""Serves a model over HTTP, with a page to try it on. The options of `paraphrase` that are given
here hold for each request that does not give its own."""

import logging
import signal
import socket
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from fairseq_curriculum.decoding.hub_models import open_model
from fairseq_curriculum.decoding.options import CallOptions, DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.serving.access import KEY_VARIABLE, Access
from fairseq_curriculum.storage.extras import install_command

logger = logging.getLogger(__name__)

_LAST_SECONDS = 120  # for what is in flight, which a client that never ends its request prolongs


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model folder, or a Hugging Face model's name or folder")
    meaning = f"default: %(default)s; one that others can reach needs a key in {KEY_VARIABLE}"
    add("--host", default="127.0.0.1", help=meaning)
    add("--port", type=int, default=8000, help="default: %(default)s; 0 takes a free one")
    DecodeOptions.add_flags(parser)


def run(args: Namespace) -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise UserError(f"serve needs FastAPI and uvicorn; run {install_command('serve')}")
    import uvicorn

    from fairseq_curriculum.serving.app import create_app

    access, options = Access.for_host(args.host), DecodeOptions.among(args)
    paraphraser, usual = Paraphraser(open_model(args.model), options), CallOptions.among(options)
    # This loads the engine, and refuses bad options. Each request may name its own style.
    style = {"style": usual.style or next(iter(paraphraser.styles), None)}
    paraphraser.job(CallOptions.of({**usual.given, **style}))
    logging.getLogger("fairseq_curriculum.decoding").setLevel(logging.ERROR)  # warnings quote text
    app = create_app(paraphraser, Path(args.model).resolve().name, usual, access)
    with _listening(args.host, args.port) as listener:
        host = f"[{args.host}]" if ":" in args.host else args.host
        logger.info(f"serving at http://{host}:{listener.getsockname()[1]}/ until Ctrl-C")
        quiet = {"log_level": "warning", "access_log": False, "server_header": False}
        config = uvicorn.Config(app, timeout_graceful_shutdown=_LAST_SECONDS, **quiet)  # type: ignore[arg-type]
        server = uvicorn.Server(config)
        # uvicorn finishes what is in flight, and then passes the signal on to this handler.
        signal.signal(signal.SIGTERM, server.handle_exit)
        server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(
            f"cannot listen on {host}: {reason}; give another --host or --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    return listener
