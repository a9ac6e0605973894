"""What the model card tells people to run. As a script, it needs nothing but transformers."""

import json
import sys

import transformers


def generate(folder, sources):
    """For each source: its ids, the output, and the log-probabilities of the output's tokens."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    for source in sources:
        inputs = tokenizer(source, return_tensors="pt")
        output = model.generate(**inputs)
        logits = model(**inputs, decoder_input_ids=output[:, :-1]).logits
        yield {
            "ids": inputs.input_ids[0].tolist(),
            "text": tokenizer.decode(output[0], skip_special_tokens=True),
            "scores": logits.log_softmax(dim=2).gather(2, output[:, 1:, None]).flatten().tolist(),
        }


if __name__ == "__main__":
    answers = {name: list(generate(name, texts)) for name, texts in json.load(sys.stdin).items()}
    json.dump({"version": transformers.__version__, "answers": answers}, sys.stdout)
