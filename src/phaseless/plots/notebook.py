"""A result as a notebook shows it."""

from base64 import b64encode
from html import escape

from phaseless.plots.panels import png_of
from phaseless.plots.result import headline, result_figure
from phaseless.records import Result


def result_html(result: Result) -> str:
    """The result's figure, and under it any doubts and notes."""
    picture = b64encode(png_of(result_figure(result))).decode()
    doubts = [f"<li><strong>{escape(doubt)}</strong></li>" for doubt in result.doubts]
    notes = [f"<li>{escape(note)}</li>" for note in result.notes]
    image = f'<img alt="{escape(headline(result))}" src="data:image/png;base64,{picture}">'
    return f"<div>{image}<ul>{''.join(doubts + notes)}</ul></div>"
