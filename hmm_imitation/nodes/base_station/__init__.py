"""The base station: RefBox client, team switch and status page. Only `node` imports ROS."""
