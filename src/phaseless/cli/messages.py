"""Messages that several commands share."""

from contextlib import AbstractContextManager

import typer


def explain_compilation() -> AbstractContextManager[object]:
    """Inside this context, say why the command waits if it has to compile."""
    from phaseless.backend import on_compile

    message = "Compiling for this computer. This happens once; later runs start at once."
    return on_compile(lambda: typer.echo(message, err=True))
