"""The README and the manual say only what the program does. Building the site runs examples/."""

import ast
import re
import shlex
import tomllib
from functools import reduce
from inspect import signature
from pathlib import Path

import pytest
from typer.main import get_command

import phaseless as pl
from phaseless.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}
COMMANDS = get_command(app).commands
OPTIONS = {
    name
    for command in COMMANDS.values()
    for parameter in command.params
    for name in (*parameter.opts, *parameter.secondary_opts)
    if name.startswith("--")
}
FENCE = re.compile(r"^```(\S*)[^\n]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
MARK = "# Needs "


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page, *, marked):
    """Each block's language and code, without tables of data and Sphinx's directives."""
    return [
        (language, code)
        for language, code in FENCE.findall(PAGES[page])
        if language != "text" and language[:1] != "{" and code.startswith(MARK) == marked
    ]


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def code_in_sentences(page):
    return re.findall(r"`([^`]+)`", FENCE.sub("", PAGES[page]))


def check_command(words):
    """As far as that is possible without the user's files."""
    match words:
        case ["phaseless", "reconstruct", *_]:
            # Units and clashing options are checked before any file is read.
            with pytest.raises(pl.InputError, match="does not exist"):
                app(words[1:], standalone_mode=False)
        case ["phaseless", name, *arguments]:
            COMMANDS[name].make_context(name, arguments)
        case ["pip", "install", target]:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
            assert target[0] == "."
            assert set(re.findall(r"\w+", target)) <= set(project["optional-dependencies"])
        case ["python", script, *_]:
            assert (ROOT / script).is_file()
        case _:
            pytest.fail(f"No check is known for {shlex.join(words)}")


def check_calls(code):
    """Each call of a public name fits its signature."""
    for call in ast.walk(ast.parse(code)):
        name = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
        if re.fullmatch(r"pl(\.\w+)+", name):
            function = reduce(getattr, name.split(".")[1:], pl)
            signature(function).bind(*call.args, **{one.arg: None for one in call.keywords})


def run_command(words):
    with pytest.raises(SystemExit) as stop:
        main(words[1:])
    assert stop.value.code == 0, shlex.join(words)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, marked=False)])
def test_the_blocks_of_a_page_run_in_their_order(page):
    names = {}
    for language, code in blocks(page, marked=False):
        assert language in ("python", "sh")
        if language == "python":
            exec(code, names)
            assert "result" not in names or names["result"].trusted
            continue
        for words in commands(code):
            (check_command if words[0] == "pip" else run_command)(words)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, marked=True)])
def test_blocks_that_need_data_fit_the_real_options_and_signatures(page):
    for language, code in blocks(page, marked=True):
        if language == "python":
            check_calls(code)
            continue
        for words in commands(code):
            check_command(words)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_sentences_fit_the_real_options(page):
    for code in code_in_sentences(page):
        # A command may also be named without its arguments, or with capitals in their place.
        if re.match(r"phaseless [a-z]+ [a-z]|python \S+\.py|pip install \W", code):
            check_command(shlex.split(code))


@pytest.mark.parametrize("instrument", ["hologram", "microscope", "fourier-ptychography"])
def test_the_demos_that_the_pages_suggest_are_trusted(instrument):
    """The README's block runs the default one, and tests/cli that of ptychography."""
    run_command(["phaseless", "demo", instrument])
    assert pl.load("phaseless-demo/result.h5").trusted


def test_the_manual_names_all_options_and_no_others():
    of_benchmarks = {"docs/benchmarks.md", "docs/reproduction.md"}
    spans = [code for page in PAGES.keys() - of_benchmarks for code in code_in_sentences(page)]
    named = re.findall(r"--[a-z-]+", " ".join(one for one in spans if "benchmarks/" not in one))
    assert set(named) - {"--help"} == OPTIONS - {"--output", "--refine", "--no-wrapped"}


def test_each_doubt_that_the_manual_quotes_is_in_the_source():
    texts = " ".join(
        node.value
        for path in ROOT.glob("src/**/*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    cells = re.findall(r"^\| (“[^|]*)", "".join(PAGES.values()), re.MULTILINE)
    parts = [
        part.strip() for quote in re.findall("“(.*?)”", "".join(cells)) for part in quote.split("…")
    ]
    assert len(parts) > 30
    assert [part for part in parts if part not in texts] == []


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs/reference.rst").read_text("utf-8")
    listed = re.findall(r"^\.\. auto\w+:: (?:phaseless\.)?(\w+)(?:\(\))?$", reference, re.MULTILINE)
    assert set(pl.__all__) - set(listed) == {"__version__"}
