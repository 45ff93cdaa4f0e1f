behavior:
  behaviors:
    guard:
      target: own_goal
      variables:
        own_goal_distance: [1.0, 2.5, 4.0, 7.0, 11.0]
        ball_own_goal_angle: [1.0, 2.0, 2.7]
      goal:
        own_goal_distance: [1.0, 2.5]
        ball_own_goal_angle: [2.7, 3.2]
