"""What the analyst has done: the actions, their file, and the state that they lead to."""
