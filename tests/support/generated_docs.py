"""The pages of the manual that are made from the code. `make docs` writes them."""

import inspect
from pathlib import Path

import typer
from typer.main import get_command

from millpond.errors import HTTP_STATUS
from millpond_services.api.operations import OPERATIONS
from millpond_services.api.schemas import components, describe, fields_of, replies_of, required_of
from millpond_services.cli.main import application

DOCS = Path(__file__).parents[2] / "docs"
NOTICE = "<!-- Made by `make docs`. Change the code or tests/support/generated_docs.py, not this file. -->"
BOUNDS = {
    "minimum": "from {}",
    "maximum": "to {}",
    "maxItems": "at most {} items",
    "maxLength": "at most {} characters",
}
MEANINGS = {
    "invalid": "A field is missing, unknown or wrong",
    "unauthorized": "No secret, or an unknown or revoked one",
    "forbidden": "The key lacks the access or the lane",
    "not_found": "Nothing has that id, within the caller's lanes",
    "conflict": "`expected_version` does not hold, or `request_id` was used for another write",
    "too_large": "The request or its answer is past a limit",
    "overloaded": "The engine is full; send it again later",
    "unavailable": "A part of the engine is away; send it again, a write with the same `request_id`",
}


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(str(c).split()).replace("|", "\\|") for c in line) + " |" for line in lines
    )


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def link(name):
    return f"[{name}](#{name.lower()})"


def type_of(schema):
    if "$ref" in schema:
        return link(schema["$ref"])
    if "anyOf" in schema:
        return " or ".join(map(type_of, schema["anyOf"]))
    if "enum" in schema:
        return code(schema["enum"])
    if schema.get("type") == "array":
        return f"list of {type_of(schema.get('items') or {})}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"map of {type_of(values)}"
    if "properties" in schema:
        return f"objects with {code(schema['properties'])}"
    return schema.get("type", "any")


def field_row(name, schema):
    bounds = [words.format(f"{schema[key]:,}") for key, words in BOUNDS.items() if schema.get(key, 2**53) < 2**32]
    default = f"`{str(schema['default']).lower()}`" if schema.get("default") else ""
    return f"`{name}`", ", ".join([type_of(schema), *bounds]), default, describe(name, schema)


def operation_section(operation):
    actions = operation.actions
    shared = [name for name in fields_of(actions[0]) if all(name in fields_of(each) for each in actions)]

    def action_row(action):
        required = required_of(action)
        fields = [
            f"**`{n}`**" if n in required else f"`{n}`" for n in fields_of(action) if n in required or n not in shared
        ]
        access = action.access + ", all lanes" * action.all_lanes + ", destructive" * action.destructive
        name = f"`{action.name}`" + " (default)" * (action.name == operation.default)
        return (
            name,
            action.summary,
            ", ".join(fields),
            access,
            " or ".join(link(r.__name__) for r in replies_of(action)),
        )

    fields = dict.fromkeys(field_row(name, each) for action in actions for name, each in fields_of(action).items())
    return [
        f"## {operation.name}",
        operation.summary + (f" Every action takes {code(shared)}." if shared and len(actions) > 1 else ""),
        table(["Action", "Does", "Fields", "Needs", "Answers"], map(action_row, actions)),
        table(["Field", "Type", "Default", "Meaning"], sorted(fields)),
    ]


def answer_sections():
    kinds = [kind for each in OPERATIONS.values() for action in each.actions for kind in replies_of(action)]
    for name, schema in sorted(components(list(dict.fromkeys(kinds)), "{name}")[1].items()):
        fields = [
            f"`{field}`{'' if field in schema.get('required', ()) else '?'} ({type_of(each)})"
            for field, each in schema.get("properties", {}).items()
        ]
        yield f"### {name}"
        yield " ".join([*inspect.cleandoc(schema.get("description", "")).split(), ", ".join(fields) + "."])


def reference():
    yield "# Operations"
    yield (
        "An operation takes and answers JSON. It is a NATS request to `millpond.api.<operation>`, a "
        "`POST /api/v2/<operation without e_>` ([http.md](http.md)), an MCP tool ([mcp.md](mcp.md)) or a command "
        "([cli.md](cli.md)). The field `action` picks one of its actions. An unknown field is refused."
    )
    yield (
        "Fields in bold are required. *Needs* is the `access` of the caller's key; *all lanes* means that a key "
        "limited to lanes is refused, and MCP offers a *destructive* action only when asked to."
    )
    yield table(["Operation", "Does"], [(link(name), each.summary) for name, each in OPERATIONS.items()])
    for operation in OPERATIONS.values():
        yield from operation_section(operation)
    yield "## Refusals"
    yield 'A refusal is `{"error": {"code", "message"}}`. The message names the field and the remedy.'
    yield table(["Code", "HTTP", "When"], [(f"`{c}`", status, MEANINGS[c]) for c, status in HTTP_STATUS.items()])
    yield "## Answers"
    yield "A field marked ? may be absent."
    yield from answer_sections()


def leaves(command, context, path=()):
    if not hasattr(command, "commands"):
        yield " ".join(path), command
        return
    for name in command.list_commands(context):
        yield from leaves(command.get_command(context, name), context, (*path, name))


def usage(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    shown = [(each.metavar or each.name.upper()).rstrip(".") + "..." * (each.nargs == -1) for each in arguments]
    return " ".join([name, *shown])


def options(command):
    return [each for each in command.params if each.param_type_name == "option" and not each.hidden]


def option_row(option):
    default = option.show_default if isinstance(option.show_default, str) else option.default or ""
    about = (option.help or "") + (f" Also set by `{option.envvar}`." if option.envvar else "")
    return code([*option.opts, *option.secondary_opts]), default and f"`{default}`", about


def cli():
    root = get_command(application())
    commands = dict(leaves(root, typer.Context(root)))
    generated = {name: each for name, each in commands.items() if any("--body" in p.opts for p in each.params)}
    yield inspect.cleandoc(CLI_INTRODUCTION)
    yield "## Commands"
    for name, command in commands.items():
        if name not in generated and not command.hidden:
            yield f"### millpond {usage(name, command)}"
            yield inspect.cleandoc(command.help or "")
            if options(command):
                yield table(["Option", "Default", "Meaning"], map(option_row, options(command)))
    yield inspect.cleandoc(CLI_OPERATIONS)
    short = {each.help for name, each in generated.items() if not name.startswith("call ")}
    rows = [
        (f"`{usage(name, each)}`", each.help, code(o.opts[0] for o in options(each) if not o.name.endswith("_")))
        for name, each in generated.items()
        if not name.startswith("call ") or each.help not in short
    ]
    yield table(["Command", "Does", "Options"], rows)


CLI_INTRODUCTION = """
    # The command line

    ```sh
    echo '{"content": "The Acme renewal was signed.", "key": "acme"}' | millpond ingest - --lane sales
    millpond find "acme renewal" --lane sales
    millpond read --key acme --lane sales --json
    millpond count --lane sales
    ```

    ```text
    total: 1
    ```

    A client command reaches the engine at `MILLPOND_NATS_URL`, or else `MILLPOND_URL`, or else the default ports of
    this machine. Its secret is `MILLPOND_TOKEN` (the token, or a key with `MILLPOND_URL`); for an engine on this
    machine it finds the token by itself. With `--json` it prints the answer or the refusal as JSON. Notes go to
    standard error.

    | Exit code | Meaning |
    |---|---|
    | 0 | Done |
    | 1 | Refused, or done in part: an id was not found, or a record of a batch was refused |
    | 2 | The command line is wrong |
    | 3 | The engine is away or full; try again |

    `millpond --install-completion` sets up completion for bash, zsh or fish. `millpond --version` prints the version.
"""
CLI_OPERATIONS = """
    ## Commands for operations

    `millpond call OPERATION ACTION` runs any action, and most have the shorter name below. Each field is an option,
    explained in [reference.md](reference.md); repeat an option to give a list. `--body FILE` reads fields as JSON
    (`-` for standard input), and `--all-pages` follows a list to its end, with `--json` one page a line.
"""
PAGES = {"reference.md": reference, "cli.md": cli}


def page(name):
    return "\n\n".join([NOTICE, *filter(None, PAGES[name]())]) + "\n"


if __name__ == "__main__":
    for each in PAGES:
        (DOCS / each).write_text(page(each), encoding="utf-8")
