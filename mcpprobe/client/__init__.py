"""What a client does over a link: listing, calling and following."""
