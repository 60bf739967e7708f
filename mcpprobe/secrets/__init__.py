"""What counts as a credential, and how it is kept out of all that mcpprobe writes."""
