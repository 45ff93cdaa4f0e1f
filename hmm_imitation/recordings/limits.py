"""Input size limits. Each is far above what a real match needs; docs/recordings.md lists them."""

MAX_TABLE_BYTES = 512 * 2**20
"""File size of a table. Eleven objects at 50 Hz for half an hour take 40 MiB."""
MAX_HEADER_SEARCH_LINES = 100
"""Number of leading lines searched for a table's header."""
MAX_COLUMN_COUNT = 1000
MAX_AGENT_COUNT = 64
"""Number of robots present at one instant."""
MAX_PERIOD_COUNT = 1000
MAX_RECORD_BYTES = 512 * 2**20
"""Decompressed size of one message or chunk of a bag."""
MAX_METADATA_BYTES = 2**21
"""Number of bytes read from a bag's `metadata.yaml`."""
MAX_STORAGE_BYTES = 64 * 2**30
"""Decompressed size of one compressed storage file of a bag."""
MAX_COMPRESSION_RATIO = 2000
"""Compression ratio of a storage file; applies above `MAX_RECORD_BYTES` of output."""
MAX_MODEL_BYTES = 2**30
"""Decompressed size of a model file. The default behaviours take under 1 MB."""
MAX_MATCH_LOG_BYTES = 4 * 2**30
"""Decompressed size of a match log. A match with overtime and penalties takes 130 MB."""
MAX_WORLD_STATE_CHARS = 2**16
"""Length of one world state in a match log; about 3,000 is typical."""
MAX_RUNNING_PLAY_S = 6 * 3600
"""Total running play in a match log."""
