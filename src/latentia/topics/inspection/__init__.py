"""What an analyst asks of fitted topics: their words, their quality, and where they occur."""
