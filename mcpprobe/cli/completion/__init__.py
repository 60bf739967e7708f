"""Tab completion: the engine, and its adapter for bash, zsh and fish."""
