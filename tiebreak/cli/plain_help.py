"""`--since TIME` in --help, where Typer prints `--since <str>` and has no setting for it."""

from typing import Any

from typer.core import TyperArgument, TyperOption

_TIMES = ("since", "until", "at")


def install() -> None:
    replacements: list[tuple[type, str, object]] = [
        (TyperOption, "display_type", _placeholder),
        (TyperOption, "_get_number_range_help_str", lambda _: None),
        (TyperArgument, "display_type", _choices),
        (TyperArgument, "display_name_raw", property(_name)),
        (TyperArgument, "get_usage_pieces", _usage),
    ]
    for owner, method, replacement in replacements:
        setattr(owner, method, replacement)


def _choices(parameter: TyperOption | TyperArgument, ctx: Any) -> str:
    choices = parameter.type_descriptor.choices or ()
    return "|".join(str(getattr(each, "value", each)) for each in choices)


def _placeholder(option: TyperOption, ctx: Any) -> str:
    if option.is_flag:
        return ""
    if option.type_descriptor.is_path:
        return "PATH"
    if option.type_descriptor.annotation in (int, float):
        return "N"
    name = option.opts[0].lstrip("-")
    return _choices(option, ctx) or ("TIME" if name in _TIMES else name.upper())


def _name(argument: TyperArgument) -> str:
    return argument.metavar or argument.name.upper()


def _usage(argument: TyperArgument, ctx: Any) -> list[str]:
    name = _name(argument) + ("" if argument.nargs == 1 else "...")
    return [name if argument.required else f"[{name}]"]
