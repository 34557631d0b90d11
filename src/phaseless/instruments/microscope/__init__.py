"""A bright-field microscope in partially coherent light, and differential phase contrast."""
