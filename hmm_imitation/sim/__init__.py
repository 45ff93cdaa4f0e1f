"""The built-in simulator: physics, sensors, renderer and scripted mentors."""
