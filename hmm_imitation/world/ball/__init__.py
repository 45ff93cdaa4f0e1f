"""Ball contact and ball events: the one detector that the stages and the commands share."""
