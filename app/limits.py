"""The stated limits on a request. docs/api.md lists them."""

MIB = 2**20

MAX_HEAD_BYTES = 64 * 1024
MAX_CONNECTIONS = 4096
MAX_BODY_BYTES = {"/predict": MIB // 4, "/predict/batch": 16 * MIB, "/predict/file": 32 * MIB}
MAX_OTHER_BODY_BYTES = 8 * MIB
MAX_BYTES_IN_FLIGHT = 96 * MIB
MAX_JSON_VALUES = 1_000_000
MAX_JSON_DEPTH = 200  # The parser's own.
MAX_BATCH_CASES = 10_000
MAX_REFERENCE_LENGTH = 256
