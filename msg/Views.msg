# The scene as this robot sees it, and as each observed robot would.

# The stamp is the capture time of the frame that this stems from.
std_msgs/Header header

View[<=1] own     # empty when the observer is not a robot
View[] others
Body[] obstacles  # every other robot and person, in the observer's axes
Status status
