# What drive sent to the hardware for one frame, and why it stands if it does.

# The stamp is the capture time of the frame that this stems from.
std_msgs/Header header

float64 vx      # m/s, in the robot's own axes
float64 vy
float64 omega   # rad/s
bool dribbler
float64 kick    # ball speed in m/s; zero is no kick
string stopped  # the reason; empty while driving
