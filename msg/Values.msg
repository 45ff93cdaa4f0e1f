# A numbered snapshot of every behaviour's state values. Latched.

std_msgs/Header header

int64 version
ValueTable[] tables
