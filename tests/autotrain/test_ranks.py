"""`train` on several GPUs, for which CPU ranks stand in."""

import pytest

import fairseq_curriculum
from corpora.helpers import save
from fairseq_curriculum.autotrain.earlier_pairs import trained_on
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages import budget, machine
from fairseq_curriculum.stages.prepare import prepare
from fairseq_curriculum.stages.step import read_record
from fairseq_curriculum.stages.training_run import TrainingRun


@pytest.mark.parametrize(
    ("pairs", "ranks", "updates"),
    [(20_000, 1, 12_000), (79_999, 1, 24_000), (80_000, 2, 12_000), (1_280_000, 8, 12_000)],
)
def test_ranks_divide_the_updates_but_leave_those_of_20000_pairs(pairs, ranks, updates):
    assert budget.most_ranks(pairs) == ranks
    size = budget.Size(pairs=pairs, tokens=40 * pairs, longest=40)
    assert budget.budget(budget.REWRITER, size, budget.Size(), {}, ranks)["max-update"] == updates


def test_a_large_job_takes_as_many_gpus_as_it_can_use(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "_FULL_SIZE", 30)
    monkeypatch.setattr(machine, "_gpus", lambda: dict.fromkeys(["97", "98", "99"], "stand-in"))
    flags = "--distributed-backend gloo --encoder-embed-dim 8 --max-tokens 100"
    pairs = save(tmp_path / "pairs.tsv", "".join(f"{s}\t{t}\n" for s, t in synthetic_pairs(200)))
    data = prepare("pairs", pairs, tmp_path / "data", PrepareOptions(valid_size=3, test_size=2))
    options = {"train_flags": flags, "time_limit": "1h", "max_update": 4}
    trained = fairseq_curriculum.train(data.path, tmp_path / "model", **options)
    (run,) = trained.work_dir.glob("runs/*")
    (attempt,) = read_record(run)["attempts"]
    assert "--nproc-per-node 2 " in attempt["command"]
    assert attempt["hardware"].startswith("2 x stand-in")
    assert trained.curve.points[-1].update == 4 and trained.report.sentences > 0
    assert trained_on(trained.path) == data.path

    monkeypatch.setattr(machine, "_gpus", dict)
    fairseq_curriculum.train(data.path, trained.path, **options)
    assert list(trained.work_dir.glob("runs/*")) == [run] and len(read_record(run)["attempts"]) == 1
    monkeypatch.setattr(TrainingRun, "done", False)
    with pytest.raises(UserError, match="begun on 2 GPUs; give it as many"):
        fairseq_curriculum.train(data.path, trained.path, **options)
