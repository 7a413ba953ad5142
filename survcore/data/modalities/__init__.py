"""Further tables about the same patients: genes, mutations, copy numbers, radiomics."""
