"""What can be proved about a map or a walk."""
