"""The `test` command: reads test files and runs them."""
