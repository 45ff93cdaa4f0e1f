"""Launches the base station: the RefBox client, the team switch and the status page."""

from hmm_imitation.nodes.launch import builders
from hmm_imitation.nodes.launch.builders import declare_argument, declare_flag


def generate_launch_description():
    arguments = [
        declare_argument("config", "", "A robot's YAML file, for the field and the rules."),
        declare_argument("robots", "r1,r2,r3,r4,r5", "Comma-separated namespaces of the robots."),
        declare_argument("team_name", "hmm_imitation", "The team's name in the RefBox's log."),
        declare_argument("goal_attacked", "+x", "The goal attacked now.", "+x", "-x"),
        declare_argument("team_color", "", "Our markers. Default: as in the robots' YAML."),
        declare_flag("refbox", True, "False plays without a RefBox, for practice."),
        declare_argument("refbox_host", "127.0.0.1", "The RefBox's address."),
        declare_argument("refbox_port", "28097", "The RefBox's TCP port."),
        declare_argument("link_timeout", "2.0", "Seconds after which a dead link stops the team."),
        declare_argument("reconnect_delay", "10.0", "Seconds before a reconnection."),
        declare_argument("response_timeout", "1.0", "Seconds for a robot to answer enable_team."),
        declare_argument("page_host", "127.0.0.1", "The address on which the status page listens."),
        declare_argument("page_port", "8097", "The status page's port."),
    ]
    return builders.create_launch_description(
        arguments,
        lambda launch_values: [
            builders.create_node_action("base_station", "", launch_values, respawn=True)
        ],
    )
