# The scene in one agent's own axes, with goals and sides as that agent has them.
# A list of at most one is empty when the object is not known.

string agent     # "self" is the robot that carries the camera
string team      # teammate, opponent or obstacle, as the observer has it

# The agent's axes within the observer's. Where its heading is unknown, they point at the ball.
float64 x        # m
float64 y
float64 heading  # rad

float64 vx       # m/s over the ground, in the agent's axes
float64 vy
bool holds_ball

Body[<=1] ball
Body[<=1] goal      # the one that this agent attacks
Body[<=1] own_goal
Body[] teammates    # nearest first; can hold the observer
Body[<=1] opponent  # the nearest
