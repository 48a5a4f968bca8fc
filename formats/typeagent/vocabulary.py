"""TypeAgent's own words. Its points and strategies grow, so others are kept too."""

TYPEAGENT = "typeagent"

STATIC = "static"  # the point of collisions that are found at start-up, and not in a request
GRAMMAR_MATCH, LLM_SELECT = "grammarMatch", "llmSelect"
KINDS = (STATIC, GRAMMAR_MATCH, LLM_SELECT, "fuzzy")

CONTEXT_WEIGHT = "context-weight"  # runs before the strategy under test, whichever that is
CLARIFY_STRATEGIES = ("user-clarify", "preference-clarify")  # these ask the user
STRATEGIES = (
    *("first-match", "score-rank", "priority", *CLARIFY_STRATEGIES),
    *(CONTEXT_WEIGHT, "downgraded", "warn", "error"),
)

# The settings. `emit` switches all collision events, and `detect` those of one point.
EXPERIMENT, EMIT, DETECT, STRATEGY = "experiment", "emit", "detect", "strategy"
ON, OFF = "on", "off"

# The events that are read
COLLISION = "collision"
RECEIVED, COMPLETED, ACTED = "request:received", "request:completed", "action:completed"
COMMAND, FEEDBACK = "command", "userFeedback"
CARRIED = "carried-setting"  # Tiebreak's own

# The channels
FILE = "file"  # collision-events.jsonl
DATABASE = "database"  # the MongoDB or Cosmos DB envelope, which alone has ratings
OTEL = "otel"  # OTLP or the OTel log file, which leave out text, candidates and tags

SHORTEST_UNIQUE_ID = 16  # a shorter requestId may be a counter, which other testers use too
