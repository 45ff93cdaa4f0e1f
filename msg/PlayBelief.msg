# The play that an agent is most likely in.

string agent
string role
string play
float64 probability
