# A robot's summary for the base station, small enough for the league's wireless network.

# The stamp is the capture time of the frame that this stems from.
std_msgs/Header header

uint8 number       # robot.number
Status status
Body[<=1] ball     # in the robot's own axes, like station and obstacles
Body[<=1] station
Body[] obstacles   # every other robot and person
string role
string play
string tactic
string module      # empty means that the play stands still
string stopped     # as in drive_state
