"""The store's parts, put together."""

from millpond_services.store.part import all_parts

TABLES = [table for part in all_parts() for table in part.tables]
COMMANDS = {kind: handler for part in all_parts() for kind, handler in part.commands.items()}
QUESTIONS = {kind: handler for part in all_parts() for kind, handler in part.questions.items()}
