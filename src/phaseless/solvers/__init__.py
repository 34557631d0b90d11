"""Two ways to the field: message passing where masks scramble it, and a gradient method."""

from .gradient import fit_by_gradient
from .message_passing import pass_messages

__all__ = ["fit_by_gradient", "pass_messages"]
