"""The pages and their requests, served on loopback to whoever has the secret."""
