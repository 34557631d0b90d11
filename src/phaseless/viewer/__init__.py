"""The napari plug-in. `napari.yaml` lists what it offers.

It has no mathematics of its own. The widget writes a `phaseless reconstruct` command, a second
process runs that, and the widget shows what comes back.
"""
