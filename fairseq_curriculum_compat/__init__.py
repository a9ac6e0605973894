"""Makes fairseq 0.12.2 run on today's Python and torch.

A .pth file calls `install()` in every Python process of the environment, so this module imports
nothing, and its finder does nothing until one of the modules in `PATCHES` is imported.
"""

import os
import sys

__version__ = "0.2.0"

OFF_SWITCH = "FAIRSEQ_CURRICULUM_COMPAT"

# Module -> its patches in this package (see `patching.py`).
# Where several wrap one function, the first is outermost.
PATCHES = {
    "antlr4": ["faults.typing_io.provide"],
    "hydra.conf": ["faults.dataclass_defaults.allow"],
    "hydra.core.plugins": ["faults.plugin_scanner.modernise"],
    "hydra.grammar.gen.OverrideLexer": ["faults.typing_io.provide"],
    "hydra.grammar.gen.OverrideParser": ["faults.typing_io.provide"],
    "fairseq": ["hooks.registration.register", "faults.dataclass_defaults.allow"],
    "fairseq.checkpoint_utils": [
        "faults.wrong_dictionary.check_decoding",
        "faults.weights_only.allow_list",
        "faults.failed_save.explain",
    ],
    "fairseq.data.dictionary": ["faults.overwritten_symbols.keep_marks"],
    "fairseq.data.iterators": ["faults.idle_warnings.silence"],
    "fairseq.file_io": ["faults.checkpoint_copy.make_atomic"],
    "fairseq.models.distributed_fairseq_model": ["faults.cpu_ddp.drop_device_ids"],
    "fairseq.models.model_utils": ["faults.jit_script.provide"],
    "fairseq.models.transformer.transformer_encoder": ["faults.torch_version.simplify"],
    "fairseq.modules.transformer_layer": [
        "faults.torch_version.simplify",
        "faults.fast_path.disable",
        "faults.unused_weights.remove",
    ],
    "fairseq.optim.amp_optimizer": ["faults.amp_unscaling.unscale_once"],
    "fairseq.options": ["faults.bf16_implies_tpu.separate", "faults.cpu_ranks.default_to_one"],
    "fairseq.trainer": [
        "faults.broadcast.load_on_every_rank",
        "faults.wrong_dictionary.add_fingerprint",
        "faults.slow_seeding.seed_the_cpu_alone",
        "faults.slow_settings.read_directly",
        "hooks.before_resuming.add",
        "hooks.train_iterator.add",
    ],
    "fairseq.utils": ["faults.user_dir.resolve"],
    "fairseq_cli.generate": ["hooks.user_errors.report"],
    "fairseq_cli.interactive": ["hooks.user_errors.report"],
    "fairseq_cli.preprocess": ["hooks.user_errors.report", "hooks.after_preprocess.add"],
    "fairseq_cli.train": [
        "hooks.user_errors.report",
        "hooks.before_training.add",
        "faults.shared_save_dir.lock",
        "hooks.stopping.add",
    ],
    "fairseq_cli.validate": ["hooks.user_errors.report"],
}


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        finders: list[object] = sys.meta_path  # type: ignore[assignment]
        if finders[0] is not self and self in finders:
            # pytest puts a finder first that would load hydra, one of its plugins, unpatched.
            finders.insert(0, finders.pop(finders.index(self)))
        if name not in PATCHES:
            return None
        from fairseq_curriculum_compat.loader import patched_spec

        return patched_spec(name, path, skip=self)


def install() -> None:
    """Starts watching imports, unless FAIRSEQ_CURRICULUM_COMPAT is 0."""
    if os.environ.get(OFF_SWITCH) != "0" and not any(isinstance(f, _Finder) for f in sys.meta_path):
        sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
