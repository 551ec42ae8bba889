"""Blue noise by Fattal's kernel density model."""
