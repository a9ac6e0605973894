import shutil
from types import SimpleNamespace

import pytest

from pretrained.tiny import PAIRS, prepare, save_model, train
from support import export


@pytest.fixture(scope="session", params=["t5", "flan", "bart"])
def tuned(request, tmp_path_factory):
    """Fine-tuned and exported. The base model is deleted once the first update has read it."""
    folder = tmp_path_factory.mktemp(request.param)
    base = save_model(request.param, folder / "base")
    prepare(folder, PAIRS, "--pretrained-model", base)
    train(folder, f"--pretrained-model {base} --max-update 1")
    shutil.rmtree(base)
    flags = '--max-update 60 --eval-bleu --eval-bleu-print-samples --eval-bleu-args {"beam":1}'
    log = train(folder, f"--pretrained-model {base} {flags}").stdout
    checkpoint = folder / "checkpoints/checkpoint_last.pt"
    model = export(checkpoint, folder / "data", folder / "model", ctranslate2=True).path
    return SimpleNamespace(
        kind=request.param, folder=folder, checkpoint=checkpoint, model=model, log=log
    )
