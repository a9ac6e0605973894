import os
import pickle
from functools import partial
from pathlib import Path

import pytest
import torch
from fairseq import checkpoint_utils, meters
from fairseq.file_io import PathManager

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.training.strip_optimizer import drop_optimiser_state
from support import built_once, run
from training import runs
from training.in_process import in_process
from training.runs import assert_same_weights, binarise, needs_gpu, random_pairs, train

FLAGS = "--task translation --batch-size 8"
# fairseq-train with only the fixes that it needs to start: its checkpoints are stock fairseq's.
UNPATCHED = """
from fairseq_curriculum_compat import PATCHES
del PATCHES["fairseq.modules.transformer_layer"], PATCHES["fairseq.trainer"]
from fairseq_cli.train import cli_main
cli_main()
"""


@pytest.fixture(scope="module")
def data():
    return built_once("checkpoints", lambda folder: binarise(folder, random_pairs(64)))


@pytest.mark.parametrize("gpu", [False, pytest.param(True, marks=needs_gpu, id="gpu")])
def test_a_stock_checkpoint_resumes_with_its_optimiser_state(data, tmp_path, gpu):
    train = partial(runs.train, gpu=gpu)
    flags = f"{FLAGS} --fp16 --fp16-init-scale 1" if gpu else FLAGS
    stock = train(
        data, tmp_path / "stock", f"{flags} --max-update 3",
        launch=lambda *arguments, **options: run("python", "-c", UNPATCHED, *arguments, **options),
    )  # fmt: skip
    assert "encoder.layers.0.fc1_weight" in stock.checkpoint["model"]
    train(data, tmp_path / "ours", f"{flags} --max-update 3")
    resumed = [
        train(data, tmp_path / name, f"{flags} --max-update 6") for name in ("stock", "ours")
    ]
    assert "encoder.layers.0.fc1_weight" not in resumed[0].checkpoint["model"]
    assert_same_weights(*resumed)


def test_a_freshly_loaded_post_norm_model_decodes(data, tmp_path):
    train(data, tmp_path, f"{FLAGS} --arch transformer_tiny --max-update 1")
    log = in_process(
        "generate", data, "--path", tmp_path / "checkpoint_last.pt", "--gen-subset", "valid",
        "--max-len-b", 3,
    ).stdout  # fmt: skip
    assert log.count("\nH-") == 16


def test_from_pretrained_finds_the_plugin_in_a_spawned_process(data, tmp_path):
    flags = "--competence-steps 3 --batch-size 8 --max-update 1 --criterion cross_entropy"
    train(data, tmp_path, flags)
    (tmp_path / "use.py").write_text(f"""
import multiprocessing

def use():
    from fairseq.models.transformer import TransformerModel
    hub = TransformerModel.from_pretrained({str(tmp_path)!r}, "checkpoint_last.pt", {str(data)!r})
    print(type(hub.task).__name__, len(hub.translate(["a1 a2"], max_len_b=3)), flush=True)

if __name__ == "__main__":
    multiprocessing.get_context("spawn").Process(target=use).start()
""")
    assert run("python", "use.py", cwd=tmp_path).stdout.endswith("CurriculumTranslationTask 1\n")


def test_a_checkpoint_that_carries_code_is_refused(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": MakesFolder()}, tmp_path / "model.pt")
    with pytest.raises(UserError, match=r"holds posix\.mkdir.*could run code"):
        checkpoint_utils.load_checkpoint_to_cpu(str(tmp_path / "model.pt"))
    with pytest.raises(pickle.UnpicklingError):
        drop_optimiser_state(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


def test_a_file_that_cannot_be_opened_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        checkpoint_utils.load_checkpoint_to_cpu(str(tmp_path / "absent.pt"))


def test_scripts_that_call_torch_load_and_old_checkpoints_with_meters_work(data, tmp_path):
    train(data, tmp_path, f"{FLAGS} --max-update 1 --store-ema")
    path = str(tmp_path / "checkpoint_last.pt")
    assert checkpoint_utils.load_ema_from_checkpoint(path)["model"]
    state = torch.load(path)
    state["extra_state"]["train_meters"] = {
        "loss": meters.AverageMeter(),
        "ups": meters.TimeMeter(),
    }
    torch.save(state, path, _use_new_zipfile_serialization=False)
    # As fairseq 0.9 named them. fairseq's average_checkpoints.py reads in this way.
    old = Path(path).read_bytes().replace(b"fairseq.logging.meters", b"fairseq.meters")
    Path(path).write_bytes(old)
    script = "import sys, torch; from fairseq.file_io import PathManager as P; "
    script += "print(*torch.load(P.open(sys.argv[1], 'rb'))['extra_state']['train_meters'])"
    assert run("python", "-c", script, path).stdout == "loss ups\n"


def cut_checkpoint(path, size):
    torch.save({"model": torch.zeros(10_000)}, path)
    os.truncate(path, size)
    return str(path)


@pytest.mark.parametrize("size", [0, 50, 20_000])
def test_a_cut_checkpoint_is_named(tmp_path, size):
    with pytest.raises(UserError, match=r"cut\.pt is cut short"):
        checkpoint_utils.load_checkpoint_to_cpu(cut_checkpoint(tmp_path / "cut.pt", size))


def test_a_cut_checkpoint_ends_training_with_its_name_and_a_remedy(data, tmp_path):
    cut_checkpoint(tmp_path / "checkpoint_last.pt", 50)
    stderr = train(data, tmp_path, f"{FLAGS} --max-update 1", check=False).result.stderr
    assert "checkpoint_last.pt is cut short" in stderr and "Traceback" not in stderr


def test_an_interrupted_copy_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    def interrupted(source, destination):
        Path(destination).write_text("ha")
        raise KeyboardInterrupt

    (tmp_path / "last.pt").write_text("whole")
    monkeypatch.setattr("shutil.copyfile", interrupted)
    with pytest.raises(KeyboardInterrupt):
        PathManager.copy("best.pt", str(tmp_path / "last.pt"), overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]
