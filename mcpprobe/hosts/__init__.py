"""The servers that editors and other hosts are configured with. No file is ever written."""
