"""The words within one topic: how their rates differ between groups, and along a number."""
