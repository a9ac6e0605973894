from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.helpers import pairs_of, read, save, table
from fairseq_curriculum.corpora.examples import Drops, Example
from fairseq_curriculum.corpora.splits import SplitPlan, connected_groups, overlaps, split_pairs
from fairseq_curriculum.errors import UserError
from support import real_data


def examples(pairs):
    return [Example(str(a), (str(b),)) for a, b in pairs]


def split(pairs, **plan):
    return split_pairs(pairs, SplitPlan(**plan), Drops(), origin="f")


CHAINS = examples((f"{i} {a}", f"{i} {b}") for i in range(100) for a, b in ("AB", "BC", "CD"))


def test_a_chain_is_one_group_whatever_its_case_and_final_mark():
    pairs = examples([("A?", "b"), ("x", "y"), ("C", "d"), ("B", "c ."), ("a", "e")])
    assert connected_groups(pairs) == [[0, 2, 3, 4], [1]]


def test_only_a_random_split_of_chains_overlaps():
    assert overlaps(split(CHAINS, valid=30, test=30)) == {"valid": 0, "test": 0}
    leaky = split(CHAINS, valid=30, test=30, method="random")
    seen = {text for pair in pairs_of(leaky["train"]) for text in pair}
    assert overlaps(leaky)["test"] == sum(e.source in seen for e in leaky["test"]) > 0


@given(st.lists(st.tuples(*[st.integers(0, 80)] * 2), max_size=40), st.integers(0, 9))
def test_splits_share_no_sentence_and_account_for_every_pair(pairs, seed):
    pairs = examples([*pairs, *((f"s{i}", f"t{i}") for i in range(10))])
    drops = Drops()
    splits = split_pairs(pairs, SplitPlan(valid=3, test=4, seed=seed), drops, origin="f")
    assert (len(splits["valid"]), len(splits["test"])) == (3, 4)
    assert sum(map(len, splits.values())) + sum(drops.counts().values()) == len(pairs)
    sentences = [{text for pair in pairs_of(part) for text in pair} for part in splits.values()]
    assert not any(a & b for a, b in combinations(sentences, 2))


def test_a_size_that_whole_groups_cannot_make_is_still_met():
    drops = Drops()
    splits = split_pairs(CHAINS, SplitPlan(valid=0, test=10), drops, origin="f")
    assert (len(splits["test"]), overlaps(splits)) == (10, {"test": 0})
    assert drops.counts() == {"connected to a full valid or test set": 2}


def test_training_sizes_are_nested_and_share_a_test_set():
    small, large = (split(CHAINS, train=size, valid=9, test=9) for size in (50, 100))
    assert set(small["train"]) < set(large["train"])
    assert small["test"] == large["test"] != split(CHAINS, valid=9, test=9, seed=2)["test"]


def test_too_few_pairs_and_one_great_group_are_explained():
    with pytest.raises(UserError, match="holds 300 usable pairs, too few for 50,000 in train"):
        split(CHAINS, train=50_000)
    with pytest.raises(UserError, match="--split random"):
        split(examples((i, "Thanks.") for i in range(50)))


def test_repeated_sources_in_own_files_become_references(tmp_path):
    train = save(tmp_path / "train.csv", table([("src", "tgt"), *pairs_of(CHAINS)]))
    valid = save(tmp_path / "valid.csv", "src,tgt\na,x\n1 A,y\na,z\na,x\n")
    source = save(tmp_path / "test", "p\nq\n")
    references = [save(tmp_path / "ref0", "P\nQ\n"), save(tmp_path / "ref1", "\nK\n")]
    options = [word for path in references for word in ("--test-target", path)]
    corpus = read("pairs", train, "--valid", valid, "--test", source, *options)
    assert corpus.splits == {
        "train": CHAINS,
        "valid": [Example("a", ("x", "z")), Example("1 A", ("y",))],
        "test": [Example("p", ("P",)), Example("q", ("Q", "K"))],
    }
    assert corpus.drops.counts() == {"repeated reference": 1}
    assert overlaps(corpus.splits) == {"valid": 1, "test": 0}


@pytest.mark.slow
def test_real_quora_leaks_only_when_split_at_random():
    pairs = read("quora", real_data("quora/duplicates-40k.tsv"), "--split", "random").splits
    assert [len(part) for part in pairs.values()] == [32_000, 4000, 4000]
    assert overlaps(pairs)["test"] > 1000
    everything = [pair for part in pairs.values() for pair in part]
    assert overlaps(split(everything, valid=4000, test=4000)) == {"valid": 0, "test": 0}
