"""Runs a refereed match between strategies and the robots' own pipelines."""
