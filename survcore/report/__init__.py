"""Results and figures as PDFs."""
