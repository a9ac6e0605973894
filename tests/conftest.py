import logging
import os
import shutil

import pytest
from hypothesis import settings

# Tiny models gain nothing from threads, and the tests run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Commands are forked from a process that must not have started CUDA.
os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
# fairseq would start a rank on each GPU, where the tests mean one.
if shutil.which("nvidia-smi"):
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]

# These load numpy, which reads the variables above.
import support
from fairseq_curriculum.corpora import preparation

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    meaning = "skip the tests that are marked slow, start a process or need a trained model"
    parser.addoption("--quick", action="store_true", help=meaning)


def pytest_runtest_setup(item):
    support.quick = item.config.getoption("--quick")
    if item.get_closest_marker("slow"):
        support.skip_if_quick()


@pytest.fixture(scope="session", autouse=True)
def shared_by_workers(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    support.shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def preprocess_in_process():
    """`prepare` in this process runs the real fairseq-preprocess, without importing torch anew."""

    def preprocess(command, cwd):
        support.skip_if_quick()
        from training.in_process import in_process

        in_process(command.tool, *command.words, cwd=cwd)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparation, "run_preprocess", preprocess)
        yield


@pytest.fixture(autouse=True)
def warnings_only():
    """`main` turns progress messages on, which would reach `caplog` in every later test."""
    logging.getLogger("fairseq_curriculum").setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def rewriter():
    """A model folder of the default model, which has learnt the synthetic corpus fairly well."""

    def build(folder):
        from decoding.trained import prepare_pairs, train

        prepared = prepare_pairs(folder, 1500, "--tokenizer", "sentencepiece", "--bpe-size", 300)
        flags = "--arch rewriter --encoder-embed-dim 32 --criterion fused_cross_entropy"
        run = train(prepared, folder, f"{flags} --label-smoothing 0.1", updates=100)
        return support.export(run.checkpoint, prepared, folder / "model", mode="rewrite").path

    return support.built_once("rewriter", build)


@pytest.fixture(scope="session")
def tagged():
    def build(folder):
        from corpora.gyafc_tree import build_gyafc_tree
        from decoding.trained import prepare, train, transformer

        prepared = prepare("gyafc", build_gyafc_tree(folder, train=300), folder / "prepared")
        run = train(prepared, folder, f"--arch transformer_gyafc {transformer(32)}")
        return support.export(run.checkpoint, prepared, folder / "model").path

    return support.built_once("decoding-tagged", build)
