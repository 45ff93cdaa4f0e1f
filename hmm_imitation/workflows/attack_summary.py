"""The results of simulated attacks, as labelled values for the terminal and for reports."""

from collections.abc import Sequence

from hmm_imitation.sim.possessions import format_possessions
from hmm_imitation.sim.referee import Foul
from hmm_imitation.training.attack import AttackResult
from hmm_imitation.world.stamps import to_seconds


def format_foul(foul: Foul) -> str:
    """Return a foul as, for example, `long_dribble by r1 at 4.2 s (1.3, -0.5)`."""
    time = to_seconds(foul.stamp)
    return f"{foul.kind} by {foul.robot} at {time:.1f} s ({foul.x:.1f}, {foul.y:.1f})"


def summarize_attack(result: AttackResult) -> dict[str, str]:
    """Return the outcome, the order at the ball, whether it was as shown, and the fouls."""
    if result.scored:
        outcome = "goal" if result.is_legal_goal else "illegal goal"
    else:
        outcome = "timeout" if result.is_ball_in_play else "ball out"
    return {
        "result": f"{outcome} after {result.seconds:.1f} s",
        "order": format_possessions(result.possessions),
        "as_shown": "yes" if result.as_shown else "no",
        "fouls": "; ".join(map(format_foul, result.fouls)) or "none",
    }


def count_outcomes(results: Sequence[AttackResult]) -> dict[str, int]:
    """Return the number of attacks with each outcome."""
    return {
        "scored": sum(result.scored for result in results),
        "scored_after_a_pass": sum(result.scored and result.passes > 0 for result in results),
        "as_shown": sum(result.as_shown for result in results),
        "scored_legally": sum(result.is_legal_goal for result in results),
        "with_a_foul": sum(bool(result.fouls) for result in results),
    }
