# A robot tells its teammates which play it is in. Optional: teams also play without talking.

# The stamp is the capture time of the frame that this stems from.
std_msgs/Header header

PlayBelief belief
