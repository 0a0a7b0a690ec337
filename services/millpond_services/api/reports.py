"""The parts that report to `status`, upstream ones first."""

from millpond_services.api.report import Reporter
from millpond_services.scheduler.report import sweep_report

REPORTS: dict[str, Reporter] = {
    "sweep": sweep_report,
}
