"""The base of every object that the CLI, the API and the pages render."""

from functools import cache

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Result(BaseModel):
    """Snake case in Python, camel case in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,  # a command pays only for the results that it prints
    )

    def model_post_init(self, context: object, /) -> None:
        # Each object's own set of the fields that were given is most of its memory, and unused.
        object.__setattr__(self, "__pydantic_fields_set__", _all_fields(type(self)))


@cache
def _all_fields(result: type[Result]) -> set[str]:
    return set(result.model_fields)
