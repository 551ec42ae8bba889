"""The continuous map, and its Lipschitz bound."""
