"""Checks fairseq-train's flags before anything is loaded, and reports how it ends."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.patching import wrap


@contextmanager
def add(train: ModuleType) -> Iterator[None]:
    yield

    @wrap(train, "main")
    def _(main: Callable[..., Any], cfg: Any) -> Any:
        from fairseq_curriculum.training.flag_checks import check_flags
        from fairseq_curriculum.training.reporting import reporting

        if isinstance(cfg, Namespace):  # as `main` itself does
            cfg = train.convert_namespace_to_omegaconf(cfg)
        with reporting(cfg):
            check_flags(cfg)
            return main(cfg)
