"""Five-a-side match play: the hand-written executor, and the policies that it executes."""
