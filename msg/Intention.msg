# What one observed agent is doing.

string agent
string behavior          # empty when none is recognised
float64[] reliabilities  # 0 to 1, in the order of Intentions.behaviors
