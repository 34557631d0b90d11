"""What holograms and microscopes share: pictures of one object, taken in several planes."""
