"""`--faithful`: asking a model of inference about as few candidates as will do."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice

from fairseq_curriculum.decoding.options import EngineOptions
from fairseq_curriculum.decoding.selection import UNFAITHFUL, Candidate
from fairseq_curriculum.storage.hub import require_extra
from fairseq_curriculum.text.languages import is_english

logger = logging.getLogger(__name__)

Agreement = Callable[[Sequence[tuple[str, str]]], Iterable[float]]
"""For each pair, the probability of entailment in the weaker direction."""

FAITHFUL, SURE = 0.5, 0.9
"""A candidate above the first is faithful, but the search goes on for one above the second."""
_SPARE_CHECKS = 6
"""After each search, a sentence gets two checks for each paraphrase, and this many more."""


def load_judge(name: str | None, language: str, setup: EngineOptions) -> Agreement:
    """By default it is the model of `score --metrics faithful`."""
    require_extra("transformers", "--faithful")
    from fairseq_curriculum.decoding.engines.torch_setup import ready_after_fork, set_up
    from fairseq_curriculum.evaluation.metrics import MODELS
    from fairseq_curriculum.judges.entailment import Entailment

    if name is None and not is_english(language):
        logger.warning(
            "warning: --faithful judges with a model of English, and the text is not English; "
            "name another with --faithful-model"
        )
    judge = Entailment(name or MODELS["faithful"], device=(device := str(set_up(setup))))

    def agreement(pairs: Sequence[tuple[str, str]]) -> Iterable[float]:
        ready_after_fork(device)
        return map(float, judge.agreement(pairs))

    return agreement


class Checker:
    """Remembers its verdicts, so it serves one batch of sentences."""

    def __init__(self, agreement: Agreement, n: int) -> None:
        self._agreement, self._n = agreement, n
        self._known: dict[tuple[str, str], float] = {}

    def choose(
        self, sources: Mapping[int, str], ranked: Mapping[int, Iterable[Candidate]]
    ) -> dict[int, list[Candidate]]:
        """Each sentence's n best. One batch holds the next candidates of all that lack some."""
        lists = {i: list(candidates) for i, candidates in ranked.items()}
        checks = dict.fromkeys(lists, 2 * self._n + _SPARE_CHECKS)
        while checks:
            due = {i: self._due(sources[i], lists[i])[:left] for i, left in checks.items()}
            pairs = [pair for some in due.values() for pair in some]
            self._known.update(zip(pairs, self._agreement(pairs), strict=True))
            checks = {i: checks[i] - len(some) for i, some in due.items() if some}
        return {i: self._best(sources[i], candidates) for i, candidates in lists.items()}

    def _due(self, source: str, candidates: list[Candidate]) -> list[tuple[str, str]]:
        """The unchecked ones among the n best that may yet be sure."""
        pairs = ((source, candidate.text) for candidate in candidates)
        hopeful = islice((pair for pair in pairs if self._known.get(pair, 1) > SURE), self._n)
        return [pair for pair in hopeful if pair not in self._known]

    def _best(self, source: str, candidates: list[Candidate]) -> list[Candidate]:
        known = self._known
        checked = [(c, known[source, c.text]) for c in candidates if (source, c.text) in known]
        checked.sort(key=lambda item: (bool(item[0].fault), -min(item[1], SURE)))
        for candidate, agreement in checked:
            candidate.doubtful = agreement <= SURE
            if agreement <= FAITHFUL:
                candidate.flags += (UNFAITHFUL,)
        return [candidate for candidate, _ in checked[: self._n]]
