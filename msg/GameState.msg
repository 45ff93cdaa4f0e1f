# The state set by the operator or the referee.

std_msgs/Header header

bool playing          # false stops the robot; it is true in the phases setup and park too
string goal_attacked  # +x or -x of the settings' field, or a goal's own colour; empty means +x
string team_color     # the colour of our markers; empty means as in the robot's settings

string phase          # stopped, setup, restart, play or park; empty without a referee
# In the phases setup (until START) and restart (after it), otherwise empty: kickoff, free_kick,
# goal_kick, throw_in, corner, penalty or dropped_ball.
string restart
string restart_team   # teammate or opponent; empty for a dropped ball or without a restart
