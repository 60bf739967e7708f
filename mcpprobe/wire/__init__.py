"""What the two sides of a connection say, and what is wrong with it."""
