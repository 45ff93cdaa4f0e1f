"""All topics and services. Names without a leading / are relative to the robot's namespace."""

from typing import NamedTuple

from hmm_imitation.settings import Settings


class Topic(NamedTuple):
    """Topic definition. `provider` is the publishing node, or empty for the hardware or
    operator.
    """

    name: str
    type: str
    provider: str
    description: str
    latched: bool = False


class Service(NamedTuple):
    """Service definition. `provider` is the node that serves it."""

    name: str
    type: str
    provider: str
    description: str


_MESSAGE_PREFIX = "hmm_imitation/msg/"
_BOOL = "std_msgs/msg/Bool"
_IMAGE = "sensor_msgs/msg/Image"
_COMPRESSED = "sensor_msgs/msg/CompressedImage"
_TRIGGER = "std_srvs/srv/Trigger"

IMAGE = Topic("image_raw", _IMAGE, "", "Frames of the mirror camera, stamped at capture.")
COMPRESSED_IMAGE = Topic(
    "image_raw/compressed", _COMPRESSED, "", "Alternative to `image_raw`, as JPEG or PNG."
)
CAMERA_INFO = Topic(
    "camera_info", "sensor_msgs/msg/CameraInfo", "", "Optional: its binning and region of interest."
)
ODOM = Topic(
    "odom", "nav_msgs/msg/Odometry", "", "Wheel odometry; the twist is in the robot frame."
)
BALL_HELD = Topic("ball_held", _BOOL, "", "Optional: the dribbler's ball sensor.")
EMERGENCY_STOP = Topic("emergency_stop", _BOOL, "", "True stops the robot until it is cleared.")
GAME_STATE = Topic(
    "game_state",
    _MESSAGE_PREFIX + "GameState",
    "",
    "Stop or play, phase, restart, goal and colour; also the heartbeat.",
)
INITIALPOSE = Topic(
    "initialpose",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "",
    "The robot's pose: origin at the centre spot, x towards the goal attacked."
    " Its `frame_id` is `ros.field_frame` or empty.",
)
FRONT_IMAGE = Topic("front/image_raw", _IMAGE, "", "Optional: frames of an ordinary camera.")
FRONT_COMPRESSED_IMAGE = Topic(
    "front/image_raw/compressed", _COMPRESSED, "", "Alternative to `front/image_raw`, compressed."
)
FRONT_INFO = Topic(
    "front/camera_info",
    "sensor_msgs/msg/CameraInfo",
    "",
    "Intrinsics and distortion of the front camera.",
)
PERCEPTS = Topic(
    "percepts", _MESSAGE_PREFIX + "Percepts", "perception", "Tracked ball, goals and robots."
)
DEBUG_IMAGE = Topic("debug_image", _IMAGE, "perception", "Detections drawn on the frame.")
VIEWS = Topic(
    "views", _MESSAGE_PREFIX + "Views", "viewpoint", "The scene from each robot's viewpoint."
)
INTENTIONS = Topic(
    "intentions",
    _MESSAGE_PREFIX + "Intentions",
    "recognition",
    "Recognized behaviors of the observed robots.",
)
PLAY = Topic(
    "play",
    _MESSAGE_PREFIX + "Play",
    "teamplay",
    "This robot's play and its partners' estimated plays.",
)
TELEMETRY = Topic(
    "telemetry",
    _MESSAGE_PREFIX + "Telemetry",
    "teamplay",
    "Pose, ball, obstacles, play and stop reason for the base station, at 10 Hz.",
)
ANNOUNCEMENTS = Topic(
    "announcements",
    _MESSAGE_PREFIX + "Announcement",
    "teamplay",
    "Only with `teamplay.announce`. The launch files map it to `/announcements` for the team.",
)
COMMAND = Topic(
    "command", _MESSAGE_PREFIX + "Command", "behavior", "The requested motion, before limits."
)
VALUES = Topic(
    "values", _MESSAGE_PREFIX + "Values", "behavior", "Versioned state values.", latched=True
)
CHOSEN_BEHAVIOR = Topic(
    "chosen_behavior",
    "std_msgs/msg/String",
    "behavior",
    "The selection of `choose_behavior`; empty while the team model decides.",
    latched=True,
)
RESETS = Topic(
    "resets", "std_msgs/msg/Empty", "behavior", "Forwards the `reset` service to the other nodes."
)
CMD_VEL = Topic(
    "cmd_vel", "geometry_msgs/msg/Twist", "drive", "In the robot frame; see `ros.cmd_vel_type`."
)
DRIBBLER = Topic("dribbler", _BOOL, "drive", "Whether the dribbler runs.")
KICK = Topic("kick", "std_msgs/msg/Float64", "drive", "One message per kick: ball speed, m/s.")
DRIVE_STATE = Topic(
    "drive_state",
    _MESSAGE_PREFIX + "DriveState",
    "drive",
    "The motion published for a frame, or the stop reason.",
)
MARKERS = Topic(
    "markers",
    "visualization_msgs/msg/MarkerArray",
    "several",
    "For RViz, in `ros.base_frame`; without a pose, the field's lines are in `ros.field_frame`.",
)
TF = Topic(
    "/tf",
    "tf2_msgs/msg/TFMessage",
    "viewpoint",
    "`map` to `odom`, if `tf2_msgs` is installed. In a simulation or a replay it is `tf` in the"
    " robot's namespace, and includes `odom` to `base_link`.",
)
DIAGNOSTICS = Topic(
    "/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", "all", "Each node's health, at 1 Hz."
)
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock", "simulator, player", "Time, at the frame rate.")
RECORDING = Topic(
    "/recording",
    _BOOL,
    "recorder",
    "In lockstep: the recorder receives every robot's topics.",
    latched=True,
)

ENABLE = Service("enable", "std_srvs/srv/SetBool", "drive", "Switch motion on or off.")
CLEAR_EMERGENCY_STOP = Service(
    "clear_emergency_stop", _TRIGGER, "drive", "Clear it once the topic is false. Motion stays off."
)
RESET = Service("reset", _TRIGGER, "behavior", "Reset tracks, beliefs and the current play.")
CHOOSE_BEHAVIOR = Service(
    "choose_behavior",
    "hmm_imitation/srv/ChooseBehavior",
    "behavior",
    "Run one module; `auto` picks shoot or pass by value; empty returns to the team model.",
)
SAVE = Service(
    "save", _TRIGGER, "behavior", "Save the learned values; the response is the file path."
)
ENABLE_TEAM = Service(
    "enable_team",
    "std_srvs/srv/SetBool",
    "base_station",
    "Call `enable` on every robot and report each response. False also stops the game state.",
)
SWAP_ENDS = Service("swap_ends", _TRIGGER, "base_station", "Attack the other goal.")

TOPICS = tuple(value for value in dict(globals()).values() if isinstance(value, Topic))
SERVICES = tuple(value for value in dict(globals()).values() if isinstance(value, Service))


def get_cmd_vel_topic(settings: Settings) -> Topic:
    """Return `CMD_VEL` with the message type set by `ros.cmd_vel_type`."""
    return CMD_VEL._replace(type=f"geometry_msgs/msg/{settings.ros.cmd_vel_type}")


def resolve_topic(namespace: str, topic: Topic) -> Topic:
    """Return `topic` with its absolute name in `namespace`."""
    if topic.name.startswith("/"):
        return topic
    return topic._replace(name="/".join(["", *filter(None, namespace.split("/")), topic.name]))
