"""The usual way to fine-tune and to generate with transformers alone, for `bench_pretrained`."""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import transformers
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


def train(
    name: str, pairs: str, batch: str, warm_up: str, updates: str, batching: str, precision: str
) -> None:
    """Prints real target tokens a second, after the updates that warm up."""
    tokenizer, model = (
        AutoTokenizer.from_pretrained(name),
        AutoModelForSeq2SeqLM.from_pretrained(name),
    )
    records = map(json.loads, Path(pairs).read_text().splitlines())
    examples = [tokenizer(row["source"], text_target=row["target"]) for row in records]
    tokens: list[int] = []
    ends: list[float] = []

    class Counting(transformers.Seq2SeqTrainer):
        def training_step(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
            tokens.append(int(inputs["labels"].ne(-100).sum()))
            return super().training_step(model, inputs, *args, **kwargs)

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, *args: Any, **kwargs: Any) -> None:
            ends.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.Seq2SeqTrainingArguments(
            folder,
            use_cpu=True,
            bf16=precision == "bf16",
            per_device_train_batch_size=int(batch),
            max_steps=int(updates),
            train_sampling_strategy=batching,
            save_strategy="no",
            disable_tqdm=True,
        )
        collator = transformers.DataCollatorForSeq2Seq(tokenizer, model)
        Counting(model, arguments, collator, examples, callbacks=[Clock()]).train()
    print(sum(tokens[int(warm_up) :]) / (ends[-1] - ends[int(warm_up) - 1]))


def generate(folder: str, batch: str, beam: str) -> None:
    """Lines of stdin, in batches sorted by length."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder)
    lines = sorted(sys.stdin.read().splitlines(), key=len)
    for start in range(0, len(lines), int(batch)):
        inputs = tokenizer(lines[start : start + int(batch)], padding=True, return_tensors="pt")
        outputs = model.generate(**inputs, num_beams=int(beam))
        print(*tokenizer.batch_decode(outputs, skip_special_tokens=True), sep="\n")


if __name__ == "__main__":
    jobs: dict[str, Any] = {"train": train, "generate": generate}
    jobs[sys.argv[1]](*sys.argv[2:])
