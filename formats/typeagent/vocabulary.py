"""The points and strategies that TypeAgent has today. The lists grow, so others are kept too."""

KINDS = ("static", "grammarMatch", "llmSelect", "fuzzy")
STRATEGIES = (
    *("first-match", "score-rank", "priority", "user-clarify", "preference-clarify"),
    *("context-weight", "downgraded", "warn", "error"),
)
