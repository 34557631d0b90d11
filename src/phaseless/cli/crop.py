"""`--crop`, which takes one number or four. Typer knows only a fixed count."""

import re
from typing import Any

from typer.core import TyperCommand

from phaseless.errors import InputError


class CroppingCommand(TyperCommand):
    """Hands the four numbers of a window to `--crop` as one text."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [
            part for one in args for part in (one.split("=", 1) if one[:7] == "--crop=" else [one])
        ]
        for first in reversed([n + 1 for n, word in enumerate(words) if word == "--crop"]):
            if re.fullmatch(r"(-?\d+ ){3}-?\d+", window := " ".join(words[first : first + 4])):
                words[first : first + 4] = [window]
        return super().parse_args(ctx, words)


def parsed_crop(text: str) -> int | tuple[int, ...]:
    """A square's side, or a window."""
    if not re.fullmatch(r"\d+|(-?\d+ ){3}-?\d+", text):
        raise InputError(f"--crop takes N, or TOP LEFT HEIGHT WIDTH, in whole pixels; not {text}.")
    return tuple(map(int, text.split())) if " " in text else int(text)
