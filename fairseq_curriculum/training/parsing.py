"""Parses commands as fairseq's tools would, and runs none. Standard input lists them as JSON."""

import json
import sys

from fairseq import options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf


def parse(tool: str, words: list[str]) -> None:
    sys.argv = [f"fairseq-{tool}", *words]  # fairseq looks there for --user-dir
    if tool == "train":
        parser = options.get_training_parser()
    else:
        parser = options.get_generation_parser()
        parser.add_argument("--arch", "-a", default="wav2vec2")  # as fairseq-generate does
    convert_namespace_to_omegaconf(options.parse_args_and_arch(parser))


if __name__ == "__main__":
    for command in json.load(sys.stdin):
        parse(*command)
        print("parsed", flush=True)
