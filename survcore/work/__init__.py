"""Long work: its progress, cancelling it, and sharing it among threads or a cluster."""
