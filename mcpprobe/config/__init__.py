"""The servers in the config files of editors and other hosts. No file is ever written."""
