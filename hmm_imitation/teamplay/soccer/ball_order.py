"""The order in which the roles of a team model had the ball in its demonstrations."""

from hmm_imitation.teamplay.model import TeamModel


def get_shown_ball_orders(model: TeamModel) -> set[tuple[int, ...]]:
    """Return the branches' ball orders, with holders numbered by first possession."""
    return {
        tuple(map(list(dict.fromkeys(branch.holders)).index, branch.holders))
        for tactic in model.get_playbook().tactics
        for branch in tactic.branches
    }
