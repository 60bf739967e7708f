"""What hosts do to a list of tools before their model gets it."""
