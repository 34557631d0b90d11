"""Messages name Python arguments, and the command line shows them as its flags."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
import typer.main

import phaseless as pl
from phaseless import io
from phaseless.cli import app
from phaseless.cli.flags import with_flags

SOURCE = Path(pl.__file__).parent
FLAG = re.compile(r"--[a-z]+(?:-[a-z]+)*(?![a-z-])")


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ("Give `prior=...` or `prior_from=...`.", "Give --prior or --prior-from."),
        ("`masks_as='radians'`", "--masks-as radians"),
        ("`centered=True` or `centered=False`", "--centered or --no-centered"),
        ("`overwrite=True`", "--force"),
        ("`bounds=(0, 1)`", "--bounds 0 1"),
        ("`valid='day 1/a,b=c.npz:valid'`", "--valid 'day 1/a,b=c.npz:valid'"),
        ("`noise=PoissonGaussian(gain=..., sigma=...)`", "--gain and --sigma"),
        ("`Geometry(a=..., b=..., c_d=...)`", "--a, --b and --c-d"),
    ],
)
def test_arguments_become_flags(marked, shown):
    assert with_flags(marked) == shown


@pytest.mark.parametrize("text", ["`peak` a=1 `where`", "a`b=c`.npy", "a`b=(`.npy", "a ` b=1"])
def test_other_backticks_stay(text):
    assert with_flags(text) == text


def texts(path):
    """The string constants of a file, less docstrings, which may show any Python."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant))
    return [n.value for n in constants if isinstance(n.value, str) and n not in docstrings]


def test_every_flag_that_a_message_names_exists():
    commands = typer.main.get_command(app).commands.values()
    known = {flag for c in commands for p in c.params for flag in (*p.opts, *p.secondary_opts)}
    messages = (text for path in SOURCE.rglob("*.py") for text in texts(path))
    named = {flag for text in messages for flag in FLAG.findall(with_flags(text))}
    assert named - known <= {"--help", "--version"}


@pytest.mark.parametrize("layer", ["io", "checks", "pipeline", "records", "jobs", "batching"])
def test_the_library_names_no_flags(layer):
    for path in (SOURCE / layer).glob("*.py"):
        assert not FLAG.findall(path.read_text(encoding="utf-8")), path


def test_each_user_is_told_in_their_own_terms(run):
    np.savez("a.npz", intensities=np.ones((4, 16, 16)), masks=np.full((4, 16, 16), 3.0))
    with pytest.raises(pl.InputError, match="`masks_as='radians'`"):
        io.read_scan("a.npz")
    assert "--masks-as radians" in run("reconstruct a.npz -o out.h5").err


def test_notes_name_flags_too(run):
    np.save("masks.npy", np.full((4, 16, 16), 0.5))
    outcome = run("simulate gaussian --shape 16 16 --masks masks.npy -o scan.h5")
    assert "for phases give --masks-as." in outcome.out
