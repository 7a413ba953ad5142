"""Which treatment is best for a patient, by how much, and when the data cannot say."""
