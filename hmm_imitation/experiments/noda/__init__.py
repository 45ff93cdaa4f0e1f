"""Reproduction of Noda's two experiments, and of the announcements proposed in section 5."""
