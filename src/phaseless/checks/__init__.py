"""Checks of the input before the work, and of the result after it."""
