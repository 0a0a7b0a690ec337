"""The services that every engine has, beside its profile's components."""

from millpond_services.launcher.runnable import BACK, FRONT, Runnable

SERVICES = {
    "store": Runnable("millpond_services.store.service", FRONT),
    "api": Runnable("millpond_services.api.http_door", FRONT),
    "scheduler": Runnable("millpond_services.scheduler.clock", BACK),
    "sweep": Runnable("millpond_services.scheduler.sweep", BACK),
}
