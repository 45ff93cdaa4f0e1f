"""Trials, rollouts, evaluation, online learning and the cache of default models."""
