# The league's full field of today, for the simulator: sim.launch.py config:=white_goals.yaml

field:
  length: 22.0
  width: 14.0
  goal_color: white
  own_goal_color: white
