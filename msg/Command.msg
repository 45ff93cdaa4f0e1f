# The motion that a behaviour module wishes for, before any limit. Only drive acts on it.

# The stamp is the capture time of the frame that this stems from.
std_msgs/Header header

string behavior
float64 vx     # m/s, in the robot's own axes
float64 vy
float64 omega  # rad/s
bool dribbler
float64 kick   # ball speed in m/s; zero is no kick
Views views    # what this was computed from
