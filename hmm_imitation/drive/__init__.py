"""The `drive` stage: motion limits, obstacle avoidance and stops. No other stage outputs motion."""
