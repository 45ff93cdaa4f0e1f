"""Launches robots r1, r2, ... in the built-in simulator, on localhost only."""

from hmm_imitation.nodes.launch import builders


def generate_launch_description():
    return builders.create_launch_description(
        builders.declare_attack_arguments(),
        lambda launch_values: builders.create_simulation_actions(launch_values, "simulator", {}),
    )
