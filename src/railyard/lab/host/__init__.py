"""Programs that run inside lab hosts. They use the standard library alone."""
