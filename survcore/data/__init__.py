"""From a file to a cohort: cells, typed columns, the outcome, and notices about what was done."""
