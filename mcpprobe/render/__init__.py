"""All that reaches the user. Server text is escaped here and nowhere else."""
