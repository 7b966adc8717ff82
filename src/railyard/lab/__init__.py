"""A cluster of Podman containers with simulated GPU hardware."""
