"""The commands that check a finding: against people's codes, other fits, and its own record."""
