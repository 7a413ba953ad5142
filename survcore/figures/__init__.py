"""Results as figures and sentences, defined once for the screen and the PDF."""
