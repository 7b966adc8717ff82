"""Stand-ins for the software that lab hosts cannot download."""
