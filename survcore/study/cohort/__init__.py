"""From an uploaded file to a study's cohort, its further tables and its filled gaps."""
