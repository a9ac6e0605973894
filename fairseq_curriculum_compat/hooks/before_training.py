"""Checks fairseq-train's flags before anything is loaded, and reports how it ends."""

from argparse import Namespace
from typing import Any

from fairseq_curriculum_compat.patching import Function, around


@around("main")
def add(main: Function, cfg: Any) -> Any:
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf

    from fairseq_curriculum.training.flag_checks import check_flags
    from fairseq_curriculum.training.reporting import reporting

    if isinstance(cfg, Namespace):  # as `main` itself does
        cfg = convert_namespace_to_omegaconf(cfg)
    with reporting(cfg):
        check_flags(cfg)
        return main(cfg)
