"""What values a latent takes: real, confined or discrete."""
