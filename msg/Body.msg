# A named object's centre and velocity, in the axes of the message that holds it.

string name
float64 x      # m
float64 y
float64 vx     # m/s over the ground
float64 vy
float64 sigma  # m, standard deviation of the position
float64 age    # s since it was last seen
