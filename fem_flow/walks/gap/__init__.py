"""The spectral gap of the ball walk in a Domain, bounded from both sides. docs/theorem.md has the proofs."""
