"""The transformers model inside the wrapper: built from its record, and filled only if need be."""

from typing import Any

import torch
from torch import nn

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.hub import NO_CODE, import_transformers, loading
from fairseq_curriculum.text.pretrained.base_model import (
    FLAG,
    BaseModel,
    is_in,
    is_on_hub,
    load_network,
)


def empty_network(base: BaseModel, *, dropout: float | None) -> Any:
    """Of the recorded shape, with weights that are not initialised. It reads no file."""
    transformers = import_transformers("--arch pretrained")
    from transformers.initialization import no_init_weights

    # An implementation can be the name of a repository, whose code would then be run.
    settings = {name: v for name, v in base["config"].items() if "implementation" not in name}
    settings |= {"return_dict": True, "output_attentions": False, "output_hidden_states": False}
    if (kind := settings.get("model_type")) not in transformers.CONFIG_MAPPING:
        raise UserError(f"this transformers knows no {kind} model; upgrade it")
    if dropout is not None:
        settings |= {name: dropout for name in ("dropout", "dropout_rate") if name in settings}
    # On a CPU, torch's fused attention has no dropout of its own, and hides it from ours.
    attention = None if torch.cuda.is_available() else "eager"
    with loading(base["name"]), no_init_weights():
        config = transformers.CONFIG_MAPPING[kind].from_dict(settings)
        network = transformers.AutoModelForSeq2SeqLM.from_config(
            config, dtype=torch.float32, attn_implementation=attention, **NO_CODE
        )
    if len(network.get_input_embeddings().weight) < base["rows"]:
        network.resize_token_embeddings(base["rows"], mean_resizing=False)
    network.tie_weights()
    head, table = network.get_output_embeddings(), network.get_input_embeddings().weight
    head.weight = table if base["tied"] else nn.Parameter(torch.empty_like(head.weight))
    return network


def tables(network: Any) -> list[nn.Parameter]:
    """The embeddings, and the output layer if that is a tensor of its own."""
    both = network.get_input_embeddings().weight, network.get_output_embeddings().weight
    return list(dict.fromkeys(both))


@torch.no_grad()
def fill(network: Any, base: BaseModel) -> None:
    """With the pretrained weights. Every rank draws the same new rows."""
    name = base["name"]
    if not (is_on_hub(base) or is_in(base, name)):
        raise UserError(
            f"{name} no longer holds the model that the data was prepared for; name its folder "
            f"with {FLAG}, or prepare the data again"
        )
    with torch.random.fork_rng(devices=[]):
        weights = load_network(name, base["revision"] if is_on_hub(base) else None).state_dict()
    for key, own in network.state_dict().items():
        own[tuple(map(slice, weights[key].shape))] = weights[key]
    generator, new = torch.Generator().manual_seed(0), base["new_rows"]
    for table in tables(network) if new else ():
        # Like the known rows, but unlike each other: frozen embeddings must tell two tags apart.
        spread, mean = torch.std_mean(table[: new[0]].float().cpu(), dim=0)
        noise = torch.randn(len(new), len(mean), generator=generator)
        table[new] = (mean + spread * noise).to(table)
