"""What `millpond status` prints."""

from millpond_services.cli.answers import print_answer
from millpond_services.cli.calling import with_client
from millpond_services.cli.output import counted, print_json, print_table


def show_status(*, as_json: bool) -> None:
    report = with_client(lambda client: client.status(), as_json=as_json)
    if as_json:
        print_json(report)
        return
    work = f"{report.pending} pending, {report.waiting} waiting, {report.failed} failed"
    print(f"{counted(report.records, 'record')}, {work}\n")
    rows = [(name, each.done, each.pending, each.skipped, each.failed) for name, each in report.components.items()]
    print_table(["component", "done", "pending", "skipped", "failed"], rows)
    print()
    print_table(["plugin", "state"], [(name, plugin.state) for name, plugin in report.plugins.items()])
    if details := {name: _brief(each) for name, each in report.details.items() if each}:
        print()
        print_answer(details)


def _brief(details: object) -> object:
    """What nests further is left to --json."""
    if isinstance(details, dict):
        return {name: each for name, each in details.items() if not isinstance(each, dict | list)} or details
    return details
