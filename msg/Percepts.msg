# Everything tracked at the time of one frame. A team with its own vision publishes this.

# The stamp is the capture time of the frame that this stems from.
std_msgs/Header header

Track[] tracks  # at most one ball, one goal and one own_goal
Status status
