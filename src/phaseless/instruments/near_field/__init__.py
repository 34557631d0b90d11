"""Holograms and defocus stacks."""
