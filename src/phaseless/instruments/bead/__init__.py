"""A lens's pupil from the pictures of a bead through focus."""
