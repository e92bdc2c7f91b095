"""What a command prints."""

from latentia.core.display import Summary as Summary
