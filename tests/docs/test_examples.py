"""The commands and files that the manual shows are ones that clinfer takes."""

import re
import tomllib

import pytest
import typer

from app.cli.main import cli
from models.tasks.task import Task
from tests.support.manual import DOCS, blocks, fences

PAGES = sorted(DOCS.glob("*.md"))
# At the start of a line or a substitution, or as what a container is told to run.
_command = re.compile(
    r"(?:^ *|\$\(|exec clinfer )clinfer ((?!clinfer)[a-z][^|#\n)]*)", re.MULTILINE
)


def unknown_parts(line):
    command, words = typer.main.get_command(cli), line.split()
    while hasattr(command, "commands"):
        if words[0] not in command.commands:
            return words[:1]
        command = command.commands[words.pop(0)]
    parameters = command.get_params(typer.Context(command))
    flags = {flag for it in parameters for flag in (*it.opts, *it.secondary_opts)}
    return [word for word in words if word.startswith("--") and word not in flags]


def commands(page):
    shell = [text for language, text in fences(page) if language in ("sh", "console")]
    return _command.findall("".join(shell).replace("\\\n", " "))


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_every_command_and_option_exists(page):
    assert [line for line in commands(page) if unknown_parts(line)] == []


def test_a_misspelt_command_or_option_would_be_noticed():
    assert unknown_parts("audit verfy") == ["verfy"]
    assert unknown_parts("score glaucoma a.csv --map a=b --outt b.csv") == ["--outt"]


def test_the_example_task_file_is_valid():
    example = blocks(DOCS / "task-file.md", "toml")[0]
    assert Task.model_validate(tomllib.loads(example)).field_names == ["haemoglobin", "pallor"]
