# One tracked object in the robot's own axes (x ahead, y to the left).

int64 id                # the same for as long as the object is followed
string kind             # ball, goal, own_goal, teammate, opponent or obstacle
float64 distance        # m, from the robot's centre to the object's
float64 bearing         # rad, anticlockwise from ahead
float64 vx              # m/s over the ground
float64 vy
float64 distance_sigma  # m, standard deviation
float64 bearing_sigma   # rad, standard deviation
float64 confidence      # 0 to 1
float64 age             # s since it was last seen
float64 column          # its centre in this frame, px; NaN when it was not seen in it
float64 row
