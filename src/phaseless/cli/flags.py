"""Show the Python arguments that a message names, as `phaseless.errors` describes, as flags."""

import ast
import re
import shlex

_CODE = re.compile(r"`([^`\n]+)`")
# Every other argument has its flag's name.
_RENAMED = {"overwrite": "force", "numerical_aperture": "na", "condenser_aperture": "condenser_na"}


def with_flags(message: str) -> str:
    """`message` with flags in place of the keyword arguments that it has in backticks."""
    return _CODE.sub(lambda match: _listed(_flags(match[1])) or match[0], message)


def _flags(code: str) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(f"call({code})", mode="eval"))
        return [
            _flag(node.arg, ast.literal_eval(node.value))
            for node in nodes
            # In noise=Poisson(gain=...), only the inner argument has a flag.
            if isinstance(node, ast.keyword) and node.arg and not isinstance(node.value, ast.Call)
        ]
    except (SyntaxError, TypeError, ValueError):  # a file's name may hold backticks
        return []


def _flag(argument: str, value: object) -> str:
    name = _RENAMED.get(argument, argument).replace("_", "-")
    if value is False:
        return f"--no-{name}"
    if value is True or value is ...:
        return f"--{name}"
    values = value if isinstance(value, tuple) else (value,)
    return shlex.join([f"--{name}", *map(str, values)])


def _listed(flags: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(flags[:-1]), *flags[-1:]]))
