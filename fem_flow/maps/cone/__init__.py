"""From the ball onto a star-shaped body."""
