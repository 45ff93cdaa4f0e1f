# The reliability of each behaviour for each observed agent.

# The stamp is the capture time of the frame that this stems from.
std_msgs/Header header

string[] behaviors
Intention[] agents
int64 values_version  # the snapshot of Values that was used
Views views           # what this was computed from
