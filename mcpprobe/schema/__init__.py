"""Reads JSON Schemas, and types, validates, describes and generates values by them."""
