"""Coded diffraction: far-field patterns behind known masks."""
