"""Ptychography, in the far and the near field."""
