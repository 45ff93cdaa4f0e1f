# One behaviour's state values.

string behavior
string definition  # JSON: the state variables and bins that index the values
float64[] values
