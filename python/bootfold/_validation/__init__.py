"""Which model to pick: cross-validation and its relatives."""
