"""JSON Schema and the protocol's own types: walking, validating and typing by them."""
