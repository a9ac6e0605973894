import asyncio
import json
import re
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from decoding.trained import HELD_OUT, command
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.serving import batching
from fairseq_curriculum.serving.requests import Request

TEXTS = [*HELD_OUT[:3], ""]


def test_a_request_takes_every_option_but_the_one_that_names_a_model():
    own = set(Request.model_fields) - {"texts", "edits"}
    assert own == set(CallOptions.keywords()) - {"faithful_model"}


def test_it_answers_as_the_command_and_refuses_what_is_past_its_limits(rewriter, serving, caplog):
    flags = "-n", 2, "--avoid", "the", "--format", "jsonl"
    printed = command("paraphrase", rewriter, *flags, stdin="".join(f"{t}\n" for t in TEXTS))[1]
    with serving(Paraphraser.load(rewriter)) as client:
        expected = {"results": list(map(json.loads, printed.splitlines()))}
        assert client({"texts": TEXTS, "n": 2, "avoid": ["the"]}) == (200, expected)
        _, answer = client({"texts": ["see the cat"], "glossary": {"cat": "Tom"}})
        assert "Tom" in answer["results"][0]["paraphrases"][0]["text"]
        for change, cause in [
            ({"texts": "a"}, "texts: .*array"),
            ({"texts": ["a"] * 1001}, "texts: .*at most 1000"),
            ({"texts": ["a" * 10_001]}, "texts.0: .*at most 10000"),
            ({"texts": ["a" * 10_000] * 21}, "200,000 characters"),
            ({"n": 11}, "n: .*10"),
            ({"beam": 33}, "beam: .*32"),
            ({"min_change": 2}, "from 0 to 1"),
            ({"style": "formal"}, "^my-model was trained without styles"),
            ({"glossary": "g.tsv"}, "glossary: .*object"),
            ({"faithful": True}, "start the server with --faithful"),
            ({"faithful_model": "other"}, "faithful_model: .*no such option"),
        ]:
            status, answer = client({"texts": ["a"]} | change)
            assert status == 422 and re.search(cause, answer["detail"]), answer
        assert client(b"{")[0] == client(b'{"texts": ["\\ud800"]}')[0] == 422
        assert client(b"", **{"Content-Length": "1000001"})[0] == 413
        assert client(iter([b" " * 1_000_001]))[0] == 413
        assert client(path="/health") == (200, {"status": "ready"})
        assert "/paraphrase" in client(path="/openapi.json")[1]["paths"]


def test_a_local_server_refuses_other_sites_and_any_other_needs_its_key(rewriter, serving):
    paraphraser, body = Paraphraser.load(rewriter), {"texts": []}
    with serving(paraphraser) as client:
        assert client(body, Origin=client.url.rstrip("/"))[0] == 200
        assert client(body, Host=f"localhost:{client.port}")[0] == 200
        for foreign in ({"Host": "a.example"}, {"Origin": "http://a.example"}, {"Origin": "null"}):
            assert client(body, **foreign)[0] == client(path="/openapi.json", **foreign)[0] == 403
    with serving(paraphraser, is_local=False, key="secret") as client:
        assert client(body)[0] == client(path="/model")[0] == 401
        assert client(body, Authorization="Bearer sécret")[0] == 401
        assert client(body, Authorization="Bearer secret", Host="a.example")[0] == 200


def test_a_mistake_in_the_servers_glossary_is_told_to_its_log_alone(
    rewriter, serving, tmp_path, caplog
):
    folder = shutil.copytree(rewriter, tmp_path / "model")
    with serving(Paraphraser.load(folder)) as client:
        (folder / "glossary.csv").write_text("secret,a\nsecret,b\n")
        status, answer = client({"texts": ["a"]})
        assert status == 503 and "secret" not in answer["detail"] and "secret" in caplog.text
        (folder / "glossary.csv").write_text("secret,a\n")
        assert client({"texts": ["a"]})[0] == 200


def test_a_request_can_turn_the_servers_sampling_off():
    usual = CallOptions.of({"sample": True, "seed": 1, "n": 2})
    assert Request(texts=[], sample=False).options(usual) == {"sample": False, "n": 2}


def test_an_address_that_others_reach_is_refused_without_a_key(monkeypatch, capsys):
    monkeypatch.delenv("FAIRSEQ_CURRICULUM_API_KEY", raising=False)
    assert command("serve", "no-model", "--host", "0.0.0.0")[0] == 1
    assert "FAIRSEQ_CURRICULUM_API_KEY" in capsys.readouterr().err


def _together(*requests):
    """What each gets from a model that shouts, and the model's calls."""
    calls = []

    def stream(texts, **options):
        calls.append(texts)
        if "bad" in texts:
            raise UserError("bad")
        return map(str.upper, texts)

    async def ask():
        batcher = batching.Batcher(SimpleNamespace(stream=stream))
        asked = (batcher.paraphrase(*request) for request in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    return asyncio.run(ask()), calls


def test_waiting_requests_share_a_call_unless_one_could_change_anothers_answer():
    seeded = ["s"], {"seed": 1}
    answers, calls = _together(
        (["a", "b"], {}), (["c"], {"n": 2}), (["```"], {}), (["d"], {}), seeded, seeded
    )
    assert answers == [["A", "B"], ["C"], ["```"], ["D"], ["S"], ["S"]]
    assert calls == [["a", "b", "d"], ["c"], ["```"], ["s"], ["s"]]


def test_a_failure_or_a_full_queue_harms_no_other_request(monkeypatch):
    monkeypatch.setattr(batching, "MAX_WAITING_TEXTS", 3)
    (first, bad, last, late), _ = _together(*(([text], {}) for text in ("a", "bad", "b", "c")))
    assert (first, last) == (["A"], ["B"])
    assert isinstance(bad, UserError) and isinstance(late, batching.BusyError)


def test_sigterm_finishes_what_is_in_flight_and_no_text_is_logged(rewriter, client_at):
    argv = [sys.executable, "-m", "fairseq_curriculum", "serve", rewriter, "--port", "0"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            body = json.dumps({"texts": ["zzyzx qwrtp", *HELD_OUT * 5], "keep": "zzyzx2"}).encode()
            with socket.create_connection(("127.0.0.1", port)) as connection:
                head = (
                    f"POST /paraphrase HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
                )
                connection.sendall(f"{head}\r\n\r\n".encode() + body[:-1])
                assert client_at(port)(path="/health")[0] == 200
                server.terminate()
                connection.sendall(body[-1:])
                answer = connection.makefile("rb").read()
            assert len(json.loads(answer.partition(b"\r\n\r\n")[2])["results"]) == 201
            assert server.wait(60) == 0 and server.stderr.read() == ""
        finally:
            server.kill()


@pytest.mark.parametrize("port", ["taken", 70_000])
def test_a_port_that_cannot_be_had_is_named(rewriter, port, capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1] if port == "taken" else port
        assert command("serve", rewriter, "--port", port)[0] == 1
    assert "give another --host or --port" in capsys.readouterr().err
