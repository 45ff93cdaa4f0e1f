# For one ros_gz_bridge in each robot's namespace, with expand_gz_topic_names; see docs/gazebo.md.

- topic_name: image_raw
  ros_type_name: sensor_msgs/msg/Image
  gz_type_name: gz.msgs.Image
  direction: GZ_TO_ROS
  publisher_queue: 2
  lazy: false
