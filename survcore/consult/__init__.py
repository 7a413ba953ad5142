"""What a model says about one patient, beside patients like them."""
