"""MSCOCO's captions as paraphrases: those of one image describe the same thing."""

import random
from dataclasses import asdict, replace
from pathlib import Path

from fairseq_curriculum.corpora.examples import MAX_REFERENCES, Corpus, Drops, Example, sentence
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.splits import default_size, sentence_key
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import Member, find_members
from fairseq_curriculum.tables.files import first_json_value

_CAPTIONS_IN_TRAINING = 4


def read_mscoco(path: Path, options: PrepareOptions) -> Corpus:
    """Splits by image. With a val file, valid and test come from it, and training does not.

    Valid and test sizes count images, each of which gives one source; `plan.train` counts pairs.
    """
    train_file, val_file = _find_files(path, options.val)
    plan, encoding = options.plan, options.encoding
    drops, rng = Drops(), random.Random(plan.seed)
    training = _read_images(train_file, encoding, drops, rng)
    pool = _read_images(val_file, encoding, drops, rng) if val_file else training
    size = min(default_size(len(training)), max(1, len(pool) // 2))
    valid, test = (size if n is None else n for n in (plan.valid, plan.test))
    if valid + test + (pool is training) > len(pool):
        raise UserError(
            f"{val_file or train_file} holds {len(pool):,} usable images, too few to set {valid:,} "
            f"apart for valid and {test:,} for test; lower --valid-size or --test-size"
        )
    ids = list(pool)
    held_out = {"valid": ids[test : test + valid], "test": ids[:test]}
    if val_file:
        drops.add("image of the val file beyond valid and test", count=len(ids) - test - valid)
    taken = set(ids[: test + valid])
    pairs = []
    for captions in (captions for image, captions in training.items() if image not in taken):
        used = min(_CAPTIONS_IN_TRAINING, len(captions) // 2 * 2)
        drops.add("caption left over from an image's pairs", count=len(captions) - used)
        pairs += [Example(captions[i], (captions[i + 1],)) for i in range(0, used, 2)]
    if len(pairs) < (plan.train or 1):
        raise UserError(
            f"{train_file} leaves {len(pairs):,} training pairs, too few for {plan.train or 1:,}; "
            "lower --train-size, --valid-size or --test-size"
        )
    splits = {"train": pairs[: plan.train]}
    drops.add("beyond --train-size", count=len(pairs) - len(splits["train"]))
    for name, images in held_out.items():
        if images:
            splits[name] = [Example(pool[i][0], tuple(pool[i][1:])) for i in images]
    used_plan = replace(plan, method="image", valid=valid, test=test)
    return Corpus("mscoco", splits, drops, {"split": asdict(used_plan)})


def _find_files(path: Path, val: Path | None) -> tuple[Member, Member | None]:
    for given in (path, val):
        if given and not given.exists():
            raise UserError(f"{given} is missing; name a file such as captions_train2017.json")
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return Member(path), Member(val) if val else None
    train, held = (find_members(path, f"captions_{part}*.json") for part in ("train", "val"))
    held = [Member(val)] if val else held
    if len(train) > 1 or len(held) > 1 or not train + held:
        found = ", ".join(map(str, train + held)) or "no captions_train*.json or captions_val*.json"
        raise UserError(f"{path} holds {found}; name one train file, and its val file with --val")
    first, *second = train + held
    return first, second[0] if second else None


def _read_images(
    file: Member, encoding: str, drops: Drops, rng: random.Random
) -> dict[str, list[str]]:
    """Image -> its distinct captions, both in an order that depends on the seed alone."""
    document, more = first_json_value(file, encoding)
    annotations = document.get("annotations") if isinstance(document, dict) and not more else None
    if not isinstance(annotations, list):
        raise UserError(f'{file} has no "annotations"; name a file such as captions_train2017.json')
    captions: dict[str, dict[str, str]] = {}
    for number, item in enumerate(annotations, 1):
        if not isinstance(item, dict) or not {"image_id", "caption"} <= item.keys():
            raise UserError(
                f"{file}, annotation {number} lacks an image_id or a caption; name a captions "
                "file, not one of instances or keypoints"
            )
        raw = item["caption"] if isinstance(item["caption"], str) else ""
        text = sentence(raw, file, number, "annotation")
        known = captions.setdefault(str(item["image_id"]), {})
        key, place = sentence_key(text), f"{file}, annotation {number}"
        if not text:
            drops.add("empty caption", place)
        elif key in known:  # or a source could be its own reference
            drops.add("repeated caption", place)
            known[key] = min(known[key], text)
        elif len(known) > MAX_REFERENCES:
            drops.add(f"reference after a source's first {MAX_REFERENCES}", place)
        else:
            known[key] = text
    drops.add("image's only caption", count=sum(len(known) == 1 for known in captions.values()))
    images = sorted(image for image, known in captions.items() if len(known) > 1)
    rng.shuffle(images)
    return {i: rng.sample(sorted(captions[i].values()), len(captions[i])) for i in images}
