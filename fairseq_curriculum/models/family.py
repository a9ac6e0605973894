"""A kind of model that a model folder can hold: all that training and export need to know of it.

Importing fairseq imports every family, so this module imports fairseq only within functions.
"""

from argparse import Namespace
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from omegaconf import OmegaConf

from fairseq_curriculum.models.catalogue import FAMILIES

Settings = Mapping[str, Any]


class NoCTranslate2Error(Exception):
    """CTranslate2 cannot compute what a model computes. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Family:
    """A simple family is an instance of this class. Another overrides what does not suit it."""

    models: Collection[str]
    """Their names in `register_model`."""
    settings: Sequence[str]
    """Those that shape the model, whose values are plain JSON. No other passes from a checkpoint
    to a model folder, or from a folder to fairseq: others hold paths to read and code to import."""
    adjustable: Collection[str] = ()
    """Those of `settings` that may change when training goes on from a model folder."""
    gains_from_int8: bool = False
    onnx_graphs: Callable[[Any], tuple[bytes, bytes]] | None = None
    """Gives a model's encoder and its decoder's step for ONNX Runtime; see graph.py."""

    def architecture(self, given: Settings) -> dict[str, Any]:
        return {name: given[name] for name in self.settings if given.get(name) is not None}

    def build(
        self, name: str, given: Settings, symbols: Sequence[Sequence[str]], *, whole: bool = False
    ) -> Any:
        """The model with random weights, for inference. `symbols` are source's and target's.

        Only if the settings are our own can they be taken `whole`, with any paths that they hold.
        """
        from fairseq import data, models

        task = Namespace(source_dictionary=data.Dictionary(), target_dictionary=data.Dictionary())
        for dictionary, side in zip(vars(task).values(), symbols, strict=True):
            for symbol in side[dictionary.nspecial :]:
                dictionary.add_symbol(symbol, overwrite=True)
        settings = given if whole else self.architecture(given)
        with torch.random.fork_rng(devices=[]):  # leaves the caller's random numbers alone
            model = models.build_model(Namespace(arch=name, **settings), task)
        return model.eval().requires_grad_(False)

    def bind_to_data(self, cfg: Any, data: Path) -> None:
        """Adds to a new model's settings what the training data decides."""

    def check_start(self, path: Path, stored: Settings, given: Settings) -> None:
        """May refuse to train on from the weights in `path`, whose settings were `stored`."""

    def stored(self, model: Any) -> Any:
        """The module whose weights model.safetensors holds."""
        return model

    def shared(self, pipeline: Any) -> Any:
        """The text pipeline as a model folder holds it, where other people will read it."""
        return pipeline

    def write_own_files(self, model: Any, folder: Path, never: Sequence[str], longest: int) -> None:
        """Those that other tools load the model by. No output may hold the symbols `never`."""

    def write_search(self, folder: Path, beam: int, length_penalty: float) -> None:
        """Makes those tools search as `paraphrase` will."""

    def ctranslate2_spec(self, model: Any) -> Any:
        """The model in CTranslate2's form. Raises `NoCTranslate2Error` if it has none."""
        raise NoCTranslate2Error("CTranslate2 runs transformers only")


def arch_of(settings: Settings) -> str:
    """A preset's settings name it as `arch`, and those of a model's dataclass as `_name`."""
    return str(settings.get("arch") or settings.get("_name"))


def settings_of(cfg: Any) -> Settings:
    """fairseq keeps a group of settings in a DictConfig, in a Namespace, or not at all."""
    plain = OmegaConf.to_container(cfg, enum_to_str=True) if OmegaConf.is_config(cfg) else cfg
    return plain if isinstance(plain, dict) else getattr(plain, "__dict__", {})


def family_of(arch: str) -> Family | None:
    from fairseq.models import ARCH_MODEL_NAME_REGISTRY

    families = (import_module(module).FAMILY for module in FAMILIES.values())
    return next((f for f in families if ARCH_MODEL_NAME_REGISTRY.get(arch) in f.models), None)
