import pytest

from corpora.gyafc_tree import build_gyafc_tree
from decoding.trained import prepare, prepare_pairs, train, transformer
from fairseq_curriculum import Paraphraser
from support import export


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """It has learnt the synthetic corpus fairly well, in which many words are several pieces."""
    folder = tmp_path_factory.mktemp("transformer")
    prepared = prepare_pairs(folder, 1500, "--bpe-size", 300)
    flags = f"--arch transformer_small --share-all-embeddings {transformer(48)}"
    smoothing = "--criterion label_smoothed_cross_entropy --label-smoothing 0.1"
    return train(prepared, folder, f"{flags} {smoothing}", updates=300)


@pytest.fixture(scope="session")
def model(trained, tmp_path_factory):
    return export(trained.checkpoint, trained.prepared, tmp_path_factory.mktemp("model")).path


@pytest.fixture(scope="session")
def paraphraser(model):
    return Paraphraser.load(model, device="cpu")


@pytest.fixture(scope="session")
def pieces(tmp_path_factory):
    """An untrained model over SentencePiece."""
    folder = tmp_path_factory.mktemp("sentencepiece")
    prepared = prepare_pairs(folder, 300, "--tokenizer", "sentencepiece", "--bpe-size", 200)
    run = train(prepared, folder, f"--arch transformer_small {transformer(16)}")
    return export(run.checkpoint, prepared, folder / "model").path


@pytest.fixture(params=["model", "pieces"])
def either(request):
    """A model folder for each way of spelling words."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def tagged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gyafc")
    prepared = prepare("gyafc", build_gyafc_tree(folder, train=300), folder / "prepared")
    run = train(prepared, folder, f"--arch transformer_gyafc {transformer(32)}")
    return export(run.checkpoint, prepared, folder / "model").path


@pytest.fixture(scope="session")
def whole_words(tmp_path_factory):
    options = "--words --separate-dictionaries --lowercase --max-source-words 15 --overlong cut"
    return prepare_pairs(tmp_path_factory.mktemp("words"), 200, *options.split())


@pytest.fixture(scope="session", params=["transeq", "transeq_trans", "transeq_seq"])
def transeq(request, trained, whole_words, tmp_path_factory):
    """Each has another kind of decoder. One starts from word vectors that are then deleted."""
    folder = tmp_path_factory.mktemp(request.param)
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
