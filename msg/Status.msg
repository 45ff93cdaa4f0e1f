# What a robot knows of itself at the time of a frame.

bool has_odometry         # false when odometry is missing or stale
int64 odometry_stamp      # ns
float64 odometry_x        # m; drifts, and has an arbitrary origin
float64 odometry_y
float64 odometry_heading  # rad
float64 vx                # m/s, in the robot's own axes
float64 vy
float64 omega             # rad/s

bool has_pose             # false when the robot does not know where it is on the field
float64 x                 # m from the centre of the field; we attack +x
float64 y
float64 heading           # rad

bool ball_held            # the ball is in the dribbler
bool calibrated           # distances and bearings can be driven on; the robot stands without it
bool frozen               # the camera repeats one picture
