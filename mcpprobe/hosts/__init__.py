"""What is known of each host, as data."""
