import pytest

from decoding.trained import prepare_pairs, train, transformer, untrained_model
from fairseq_curriculum import Paraphraser
from support import built_once, export


@pytest.fixture(scope="session")
def trained():
    """It has learnt the synthetic corpus fairly well, in which many words are several pieces."""

    def build(folder):
        prepared = prepare_pairs(folder, 1500, "--bpe-size", 300)
        flags = f"--arch transformer_small --share-all-embeddings {transformer(48)}"
        smoothing = "--criterion label_smoothed_cross_entropy --label-smoothing 0.1"
        return train(prepared, folder, f"{flags} {smoothing}", updates=300)

    return built_once("decoding-trained", build)


@pytest.fixture(scope="session")
def model(trained):
    def build(folder):
        return export(trained.checkpoint, trained.prepared, folder, mode="paraphrase").path

    return built_once("decoding-model", build)


@pytest.fixture(scope="session")
def paraphraser(model):
    return Paraphraser.load(model, device="cpu")


@pytest.fixture(scope="session")
def pieces():
    """An untrained model over SentencePiece."""

    def build(folder):
        prepared = prepare_pairs(folder, 300, "--tokenizer", "sentencepiece", "--bpe-size", 200)
        return untrained_model(prepared, mode="paraphrase")

    return built_once("decoding-pieces", build)


@pytest.fixture(params=["model", "pieces"])
def either(request):
    """A model folder for each way of spelling words."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def whole_words():
    options = "--words --separate-dictionaries --lowercase --max-source-words 15 --overlong cut"
    return built_once("decoding-words", lambda out: prepare_pairs(out, 200, *options.split()))


@pytest.fixture(scope="session", params=["transeq", "transeq_trans", "transeq_seq"])
def transeq(request, trained, whole_words):
    """Each has another kind of decoder. One starts from word vectors that are then deleted."""

    def build(folder):
        vectors = folder / "vectors.txt"
        vectors.write_text("the " + " ".join(["0.5"] * 12) + "\n")
        prepared, flags = {
            "transeq": (whole_words, f"--word-vectors {vectors} --freeze-word-vectors"),
            "transeq_trans": (whole_words, "--decoder-attention"),
            "transeq_seq": (trained.prepared, "--copy-gate --share-all-embeddings"),
        }[request.param]
        sizes = "--encoder-embed-dim 12 --encoder-layers 1 --encoder-ffn-embed-dim 12"
        run = train(prepared, folder, f"--arch {request.param} {sizes} {flags}", updates=20)
        vectors.unlink()
        return run

    return built_once(f"decoding-{request.param}", build)
