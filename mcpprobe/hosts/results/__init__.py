"""What hosts do to the result of a tool before their model gets it."""
