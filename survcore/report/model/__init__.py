"""The model report: one model's study, written up for a paper."""
