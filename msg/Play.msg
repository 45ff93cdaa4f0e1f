# Our play, and how its behaviour module is to perform it.

# The stamp is the capture time of the frame that this stems from.
std_msgs/Header header

string play
string module          # empty means stand still
bool kick              # whether the module may kick
float64 speed          # m/s, caps the module's speed; infinite means no cap
Body[<=1] station      # where keep_station goes, in our own axes
string partner         # the teammate that the module aims at; empty means the nearest
string role
PlayBelief[] partners
float64 ambiguity      # 0 to 1, our doubt about where the play stands
Views views            # what this was computed from
string tactic          # the team's tactic in use; empty if there is none
Body[<=1] aim          # the point to kick at or to face, in our own axes
float64 pass_speed     # m/s at which a pass is to arrive; 0 means behavior.pass_arrival_speed
