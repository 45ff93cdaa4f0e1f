"""Soccer-specific team play: features, roles, stations and learning from views."""
