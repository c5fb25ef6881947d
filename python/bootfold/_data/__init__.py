"""From what users pass to what the core takes: tables, checked arguments, seeds, resources."""
