"""How sure is this number: the bootstrap and its relatives, on one evaluator."""
