"""From a file to named columns of cells: one module for each family of formats."""
