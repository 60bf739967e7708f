"""One file for each host or model API. Each defines `HOST`, and `known_hosts` finds it."""
