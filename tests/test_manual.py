"""The manual's links lead somewhere, and its options are the commands' own."""

import importlib
import re
from argparse import ArgumentParser, _SubParsersAction
from functools import cache

import pytest
from fairseq.dataclass.utils import gen_parser_from_dataclass

from fairseq_curriculum.cli.main import SUBCOMMANDS
from fairseq_curriculum.models.transeq.config import TranseqConfig
from fairseq_curriculum.training.task import CurriculumTranslationConfig
from support import REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]
# The command whose options each page's tables hold.
COMMANDS = {
    "corpora.md": "train",
    "curriculum.md": CurriculumTranslationConfig,
    "decoding.md": "paraphrase",
    "experiments.md": "experiment",
    "metrics.md": "score",
    "models.md": TranseqConfig,
    "paraphrasing.md": "paraphrase",
}
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")


@cache
def options_of(command):
    parser = ArgumentParser()
    if isinstance(command, str):
        importlib.import_module(f"fairseq_curriculum.cli.{command}").add_arguments(parser)
    else:
        gen_parser_from_dataclass(parser, command())
    nested = [a.choices.values() for a in parser._actions if isinstance(a, _SubParsersAction)]
    parsers = [parser, *(one for some in nested for one in some)]
    return {flag: a for one in parsers for flag, a in one._option_string_actions.items()}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_its_heading_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
    readme = (REPOSITORY / "README.md").read_text()
    assert all(f"docs/{page.name}" in readme for page in REPOSITORY.glob("docs/*.md"))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_table_of_options_has_the_commands_flags_and_defaults(name):
    options, rows = options_of(COMMANDS[name]), []
    for table in re.findall(r"(?:^\|.*\n)+", (REPOSITORY / "docs" / name).read_text(), re.M):
        head, _, *body = ([c.strip() for c in r.split("|")[1:-1]] for r in table.splitlines())
        rows += [dict(zip(head, row, strict=True)) for row in body]
    cells = [(row, row[c]) for row in rows for c in ("option", "flag", "give", "input") if c in row]
    cells += [(row, column) for row in rows for column in row if column == "`--engine`"]
    assert cells
    for row, cell in cells:
        flags, default = FLAG.findall(cell.partition("=")[0]), row.get("default", "")
        assert set(flags) <= options.keys(), cell
        if shown := re.fullmatch(r"`([\w-]+)`|([\d.]+)", default):
            stated = re.search(r"\(default: (.*)\)$", options[flags[0]].help or "")
            real = stated[1] if stated else options[flags[0]].default
            assert shown[1] == str(real) if shown[1] else float(shown[2]) == float(real), cell


def test_every_command_in_the_manual_has_the_flags_that_it_is_given():
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    found = re.findall(rf"fairseq-curriculum ({'|'.join(SUBCOMMANDS)}) ([^`#\n]*)", text)
    assert len(found) > 40
    for command, words in found:
        flags = FLAG.findall(re.sub(r"'[^']*('|$)", "", words))
        assert set(flags) <= options_of(command).keys(), f"{command} {words}"


def test_every_training_command_in_the_manual_has_a_rate_and_an_end():
    # Left out, the rate is fairseq's 0.25, far too high for Adam, and training never stops.
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    commands = re.findall(r"^(?:fairseq-train|torchrun) .*--arch .*", text, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        assert "--lr " in command
        assert re.search("--max-update|--max-epoch|--patience", command)


def test_the_messages_on_the_troubleshooting_page_are_real():
    page = (REPOSITORY / "docs/troubleshooting.md").read_text()
    code = "".join(path.read_text() for path in REPOSITORY.glob("fairseq_curriculum*/**/*.py"))
    code = re.sub(r'"\n\s+f?"', "", code)
    quoted = re.findall(r"^\| `([^`]+)` \|", page, re.MULTILINE)
    assert len(quoted) > 15 and [message for message in quoted if message not in code] == []
